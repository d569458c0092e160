// A function's stages, and what each did to the one before. Nodes and blocks match by id.

const MACHINE_CODE = "machine code";
const SIGNS = { added: "+", changed: "~", moved: "↕", removed: "−" };

class Stage {
  constructor(raw, { lines, layouts }, previous) {
    Object.assign(this, raw, { previous, layout: layouts[raw.layout] });
    this.blocks = raw.blocks.map((block, index) =>
      ({ ...block, index, lines: block.lines.map((line) => lines[line]) }));
    this.blockById = new Map(this.blocks.map((block) => [block.id, block]));
    this.nodes = new Map(this.blocks.flatMap((block) =>
      block.lines.map((line, row) => [line.id, { line, block, row }])));
    /** What this stage did to each node that it touched: a key of SIGNS. */
    this.marks = new Map();
    if (previous) this.compare(previous);
  }

  compare(previous) {
    for (const [id, { line, block }] of this.nodes) {
      const old = previous.nodes.get(id);
      if (!old) this.marks.set(id, "added");
      else if (old.line.text !== line.text) this.marks.set(id, "changed");
      else if (this.isMove(line, old.block, block)) this.marks.set(id, "moved");
    }
    for (const id of previous.nodes.keys()) if (!this.nodes.has(id)) this.marks.set(id, "removed");
  }

  /** A floating node is in no block, and merging or splitting a block moves nothing. */
  isMove(line, from, to) {
    if (from.id === to.id || (line.kind === "pure" && !this.scheduled)) return false;
    return this.blockById.has(from.id) && this.previous.blockById.has(to.id);
  }

  blockMark(id) {
    if (!this.blockById.has(id)) return "removed";
    return this.previous && !this.previous.blockById.has(id) ? "added" : undefined;
  }

  users(id) {
    return [...this.nodes.values()].filter(({ line }) => line.inputs.includes(id));
  }

  /** The listing, with what was removed left where it stood. A row has a `line` or is a heading. */
  get rows() {
    return this.cachedRows ??= this.list();
  }

  list() {
    // The rows that are gone, by the surviving line or block that they follow.
    const gone = new Map();
    const leave = (anchor, row) => gone.get(anchor)?.push(row) ?? gone.set(anchor, [row]);
    let survivor = this.blocks[0].id;
    for (const block of this.previous?.blocks ?? []) {
      const survives = this.blockById.has(block.id);
      if (survives) survivor = block.id;
      let anchor = survives ? `head ${block.id}` : `end ${survivor}`;
      if (!survives) leave(anchor, { block, mark: "removed" });
      for (const line of block.lines) {
        const now = this.nodes.get(line.id);
        if (!now) leave(anchor, { block, line, mark: "removed" });
        else if (now.block.id === block.id) anchor = line.id;
      }
    }
    const after = (anchor) => gone.get(anchor) ?? [];
    return this.blocks.flatMap((block) => [
      { block, mark: this.blockMark(block.id) },
      ...after(`head ${block.id}`),
      ...block.lines.flatMap((line) => {
        const [mark, old] = [this.marks.get(line.id), this.previous?.nodes.get(line.id)];
        return [{ block, line, mark, old: mark && old }, ...after(line.id)];
      }),
      ...after(`end ${block.id}`),
    ]);
  }
}

class CompiledFunction {
  constructor(raw) {
    Object.assign(this, raw, { stages: [] });
    for (const stage of raw.stages) this.stages.push(new Stage(stage, raw, this.stages.at(-1)));
  }

  /** A place, then the calls that it was inlined at. */
  frames(place) {
    const frames = [];
    for (let at = place; at != null; at = this.places[at].caller) frames.push(at);
    return frames;
  }

  /** The places that pass `test`, and all that was inlined at them. */
  placesUnder(test) {
    const found = new Set();
    this.places.forEach((place, index) => {
      if (test(place, index) || found.has(place.caller)) found.add(index);
    });
    return found;
  }

  /** Each stage that made or touched a node, with the node's line. */
  history(id) {
    return this.stages.flatMap((stage, index) => {
      const mark = index === 0 && stage.nodes.has(id) ? "added" : stage.marks.get(id);
      return mark ? [{ index, mark, ...stage.nodes.get(id) ?? stage.previous.nodes.get(id) }] : [];
    });
  }
}

/** What the reader has chosen. */
const view = {
  compiled: null,
  /** An index into the stages; one past them is the machine code. */
  step: 0,
  before: false,
  /** The rows of each of its source files. */
  files: new Map(),
  /** A `node` or a `block`, the `place` that was picked, its `source` line and `callers`, and the `places` that light up. */
  selection: { places: new Set() },
  get isCode() { return this.step === this.compiled.stages.length; },
  get label() { return this.isCode ? MACHINE_CODE : this.stage.label; },
  get stage() { return this.compiled.stages[this.step] ?? this.compiled.stages.at(-1); },
};

