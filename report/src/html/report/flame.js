// A flame graph of stack samples.

const FLAME_HELP = "Callers stand above their callees, width is samples, and colour is self time. "
  + "Click a frame to zoom in. The arrow keys move, Enter zooms, Esc shows all, and / searches.";

function callTree(stacks) {
  const frame = (name, parent) => ({ name, parent, samples: 0, own: 0, children: new Map() });
  const root = frame("all", null);
  for (const [stack, samples] of Object.entries(stacks)) {
    let at = root;
    root.samples += samples;
    for (const name of stack.split(";")) {
      if (!at.children.has(name)) at.children.set(name, frame(name, at));
      at = at.children.get(name);
      at.samples += samples;
    }
    at.own += samples;
  }
  return root;
}

const withoutModules = (name) => name.replace(/\b[a-z_][a-z\d_]*::(?=[\w<])/g, "");
const callees = (frame) => [...frame.children.values()].sort((a, b) => b.samples - a.samples);

class FlameGraph {
  static ROW = 18;
  static NARROWEST = 0.001;

  constructor() {
    this.search = html("input", { type: "search", placeholder: "Search", "aria-label": "Search the frames",
      input: () => this.draw(), keydown: ({ key }) => key === "Enter" && this.goToMatch() });
    this.matched = html("span", { class: "soft matched", role: "status" });
    this.status = html("p", { class: "flame-status", role: "status" });
    this.box = html("div", { class: "flames", tabindex: 0, role: "application", "aria-label": "Flame graph",
      keydown: (event) => this.press(event), mouseleave: () => this.describe(this.current) });
    this.elements = [this.search, " ", this.matched, this.status, this.box];
  }

  show(stacks) {
    this.stacks = stacks;
    this.root = this.zoomed = this.current = callTree(stacks);
    this.draw();
  }

  share(samples) {
    return `${counted(samples, "sample")}, ${(samples / this.root.samples * 100).toFixed(1)}%`;
  }

  summary({ name, samples, own }) {
    return `${name}: ${this.share(samples)}; self ${this.share(own)}`;
  }

  describe(frame) {
    fill(this.status, this.summary(frame));
  }

  isMatch(name) {
    return this.search.value.trim() !== "" && contains(name, this.search.value);
  }

  /** The zoomed frame at full width, under its callers. */
  place() {
    const callers = [];
    for (let at = this.zoomed.parent; at; at = at.parent) callers.unshift(at);
    const placed = callers.map((frame, depth) => ({ frame, depth, left: 0, width: 1 }));
    const pending = [{ frame: this.zoomed, depth: callers.length, left: 0, width: 1 }];
    while (pending.length > 0) {
      const parent = pending.pop();
      placed.push(parent);
      let { left } = parent;
      for (const frame of callees(parent.frame)) {
        const width = frame.samples / this.zoomed.samples;
        if (width >= FlameGraph.NARROWEST) pending.push({ frame, depth: parent.depth + 1, left, width });
        left += width;
      }
    }
    return placed;
  }

  draw() {
    this.placed = this.place();
    this.box.style.height = `${(greatest(this.placed.map(({ depth }) => depth)) + 1) * FlameGraph.ROW}px`;
    fill(this.box, this.placed.map(({ frame, depth, left, width }) => html("div", {
      class: `flame${frame.parent && this.isMatch(frame.name) ? " match" : ""}${frame === this.current ? " current" : ""}`,
      style: `top:${depth * FlameGraph.ROW}px;left:${percent(left)};width:${percent(width)};--heat:${18 + 32 * frame.own / frame.samples}%`,
      title: this.summary(frame),
      click: () => this.zoom(frame),
      // Not `mouseenter`, which also fires when a redraw puts another frame under a resting pointer.
      mousemove: () => this.describe(frame),
    }, width > 0.02 && (frame.name.length > width * 160 ? withoutModules(frame.name) : frame.name))));
    // A sample counts once, however many of its frames match.
    const found = Object.entries(this.stacks).filter(([stack]) => stack.split(";").some((name) => this.isMatch(name)));
    fill(this.matched, this.search.value.trim() !== "" && `matches ${this.share(sum(found.map(([, samples]) => samples)))}`);
    this.describe(this.current);
  }

  zoom(frame) {
    this.zoomed = this.current = frame;
    this.draw();
  }

  moveTo(place) {
    this.current = place?.frame ?? this.current;
    this.draw();
    this.box.querySelector(".current")?.scrollIntoView({ block: "nearest" });
  }

  goToMatch() {
    this.box.focus({ preventScroll: true });
    this.moveTo(this.placed.filter(({ frame }) => frame.parent && this.isMatch(frame.name)).sort((a, b) => b.width - a.width)[0]);
  }

  press(event) {
    const { placed, current } = this;
    const { depth } = placed.find(({ frame }) => frame === current);
    const row = placed.filter((other) => other.depth === depth).sort((a, b) => a.left - b.left);
    const beside = (step) => this.moveTo(row[row.findIndex(({ frame }) => frame === current) + step]);
    const action = {
      ArrowLeft: () => beside(-1),
      ArrowRight: () => beside(1),
      ArrowUp: () => this.moveTo(placed.find(({ frame }) => frame === current.parent)),
      ArrowDown: () => this.moveTo(placed.filter(({ frame }) => frame.parent === current).sort((a, b) => a.left - b.left)[0]),
      Enter: () => this.zoom(current),
      Escape: () => this.zoom(this.root),
      "/": () => this.search.select(),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }
}

