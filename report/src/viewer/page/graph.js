// The drawing: blocks and edges where the layout put them. Only those in sight exist.

class GraphView {
  /** Below this zoom text cannot be read, and blocks are just coloured. */
  static LEGIBLE = 0.35;
  /** A constant may have thousands of users. */
  static MOST_ARCS = 80;
  /** Edges that go further sideways cannot be followed, and merge into bands. */
  static WIDEST_EDGE = 2500;

  constructor(box) {
    Object.assign(this, { box, world: html("div", { class: "world" }), x: 0, y: 0, zoom: 1 });
    box.append(this.world);
    box.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    box.addEventListener("pointerdown", (event) => this.drag(event));
    box.addEventListener("click", (event) => this.dragged || this.click(event));
    new ResizeObserver(() => this.resize()).observe(box);
  }

  /** Turns to `stage`, with the marks of `marked`: itself, or the stage after it. `paint` must follow. */
  show(stage, marked, isSameFunction) {
    const anchor = isSameFunction && this.blockNearestCentre(stage);
    if (anchor) {
      const [old, now] = [this.rectangle(anchor), stage.layout.boxes[stage.blockById.get(anchor.id).index]];
      this.x += (old.x + old.width / 2 - now[0] - now[2] / 2) * this.zoom;
      this.y += (old.y - now[1]) * this.zoom;
    }
    Object.assign(this, { stage, marked, drawn: new Map() });
    this.edges = this.listEdges();
    [this.edgeLayer, this.blockLayer, this.values] = [svg("svg", {}), html("div", {}), svg("svg", { class: "values" })];
    fill(this.world, this.edgeLayer, this.blockLayer, this.values);
    if (!anchor) this.start();
  }

  rectangle(block) {
    const [x, y, width, height, layerBottom] = this.stage.layout.boxes[block.index];
    return { x, y, width, height, layerBottom };
  }

  /** Of the blocks that `next` has too. Keeping it still keeps the reader's place. */
  blockNearestCentre(next) {
    const entry = this.stage.blocks[0];
    if (this.rectangle(entry).y * this.zoom + this.y >= 0) return entry;
    return this.nearest(this.stage.blocks.filter(({ id }) => next.blockById.has(id)), this.width / 2, this.height / 2).block;
  }

  /** Which of `blocks` is nearest to a point of the pane, and the point in its text that is. */
  nearest(blocks, paneX, paneY) {
    const [cx, cy] = [(paneX - this.x) / this.zoom, (paneY - this.y) / this.zoom];
    return blocks.map((block) => {
      const { x, y, width, height } = this.rectangle(block);
      const [nearX, nearY] = [clamp(cx, x + width / 4, x + width * 3 / 4), clamp(cy, y + 10, y + height - 10)];
      return { block, x: nearX * this.zoom + this.x, y: nearY * this.zoom + this.y, distance: Math.hypot(nearX - cx, nearY - cy) };
    }).reduce((best, other) => other.distance < best.distance ? other : best);
  }

  marksOf(block) {
    const { marked, stage } = this;
    if (!marked) return [];
    const old = marked === stage ? stage.previous?.blockById.get(block.id)?.lines ?? [] : [];
    const lines = [...block.lines, ...old.filter(({ id }) => !stage.nodes.has(id))];
    return lines.map(({ id }) => marked.marks.get(id));
  }

  drawBlock(block) {
    const { x, y, width, height } = this.rectangle(block);
    const [marks, { selection }] = [this.marksOf(block), view];
    return html("div", {
      class: classes("block", block.cold && "cold", block.depth && "looped", this.marked?.blockMark(block.id),
        block.id === selection.block && "selected",
        block.lines.some((line) => line.id === selection.node || isLinked(line)) && "linked"),
      style: `left:${x}px;top:${y}px;width:${width}px;height:${height}px;--depth:${block.depth}`,
      "data-id": block.id,
      "data-mark": ["added", "changed", "moved", "removed"].find((mark) => marks.includes(mark)),
    }, !this.isFar && [
      html("div", { class: "title" }, html("b", {}, `b${block.id}`), span("soft", blockFacts(block)), span("gap"), tally(marks)),
      block.lines.map((line) => nodeLine({ line, mark: this.marked?.marks.get(line.id) })),
    ]);
  }

  drawEdge(edge) {
    if (edge.sources) return this.arrival(edge);
    const isBack = edge.to.index <= edge.from.index;
    const isSelected = [edge.from.id, edge.to.id].includes(view.selection.block);
    return svg("g", { class: classes("edge", isBack && "back", isSelected && "selected"), "data-block": edge.to.id },
      edge.lanes ? this.route(edge, isBack) : this.stub(edge, isBack));
  }

  listEdges() {
    const { blocks, layout } = this.stage;
    const edges = blocks.flatMap((from) => from.targets.map((target, index) => {
      const to = blocks[target];
      const [upper, lower] = target > from.index ? [from, to] : [to, from];
      const label = from.branches && from.targets.length === 2 ? "TF"[index] : null;
      const isNear = Math.abs(this.middle(from) - this.middle(to)) < GraphView.WIDEST_EDGE;
      return { from, to, upper, lower, label, lanes: isNear && layout.routes[from.index][index] };
    }));
    const routed = edges.filter(({ lanes }) => lanes);
    this.spreadEnds(routed, "upper", (edge) => edge.lanes[0]?.[0] ?? this.middle(edge.lower));
    this.spreadEnds(routed, "lower", (edge) => edge.lanes.at(-1)?.[0] ?? this.middle(edge.upper));
    const stubs = new Map();
    for (const edge of edges) {
      edge.bounds = this.rectangle(edge.from);
      if (edge.lanes) {
        const xs = [edge.upperX, edge.lowerX, ...edge.lanes.map(([x]) => x)];
        const [x, y] = [least(xs), this.rectangle(edge.upper).y];
        edge.bounds = { x, y, width: greatest(xs) - x, height: this.rectangle(edge.lower).y - y };
      } else if (edge.from !== edge.to) {
        edge.row = stubs.get(edge.from) ?? 0;
        stubs.set(edge.from, edge.row + 1);
      }
    }
    const arrivals = Map.groupBy(edges.filter(({ row }) => row != null), ({ to }) => to);
    return [...edges, ...[...arrivals].map(([to, sources]) => ({ to, sources, bounds: this.rectangle(to) }))];
  }

  middle(block) {
    const { x, width } = this.rectangle(block);
    return x + width / 2;
  }

  /** Gives the edges at one side of each block their own places, in the order of `heading`. */
  spreadEnds(edges, side, heading) {
    for (const [block, ends] of Map.groupBy(edges, (edge) => edge[side])) {
      const step = Math.min(44, this.rectangle(block).width / ends.length);
      ends.sort((a, b) => heading(a) - heading(b)).forEach((edge, index) => {
        edge[`${side}X`] = this.middle(block) + (index - (ends.length - 1) / 2) * step;
      });
    }
  }

  route({ upper, lower, upperX, lowerX, lanes, label }, isBack) {
    const [top, bottom] = [this.rectangle(upper), this.rectangle(lower)];
    const start = top.y + top.height;
    let [x, y] = [upperX, top.layerBottom + 4];
    let path = `M${x} ${start}V${y}`;
    for (const [nextX, enter, leave] of [...lanes, [lowerX, bottom.y - 6, bottom.y]]) {
      const half = (y + enter) / 2;
      path += `C${x} ${half} ${nextX} ${half} ${nextX} ${enter}V${leave}`;
      [x, y] = [nextX, leave];
    }
    const head = isBack ? `M${upperX} ${start}l4 8h-8z` : `M${lowerX} ${bottom.y}l4 -8h-8z`;
    const at = isBack ? { x: lowerX + 4, y: bottom.y - 4 } : { x: upperX + 4, y: start + 11 };
    return [svg("path", { d: path }), svg("path", { class: "head", d: head }), label && svg("text", at, label)];
  }

  /** An edge with no route names its target beside the block, as far as there is room. */
  stub({ from, to, label, row }, isBack) {
    const { x, y, width, height } = this.rectangle(from);
    if (from === to) {
      return [svg("path", { d: `M${x + width} ${y + height - 8}h8q8 0 8 -8V${y + 18}q0 -8 -8 -8` }),
        svg("path", { class: "head", d: `M${x + width} ${y + 10}l8 4v-8z` })];
    }
    return row < 3 && svg("text", { x: x + width, y: y + height + 11 * (row + 1), "text-anchor": "end" },
      row < 2 ? `${label ?? ""}${isBack ? "↑" : "↓"}b${to.id}` : "…");
  }

  /** The other end of such edges, for all that lead to one block. */
  arrival({ sources: [{ from }, ...others], bounds: { x, y } }) {
    return svg("g", { class: "edge", "data-block": from.id },
      svg("text", { x, y: y - 4 }, `from b${from.id}`, others.length > 0 && ` +${others.length}`));
  }

  /** Draws the selection anew. */
  paint() {
    const { node } = view.selection;
    const own = this.stage.nodes.get(node);
    const arcs = (kind, others) => others.slice(0, GraphView.MOST_ARCS).map((other) => this.arc(kind, own, other));
    fill(this.values, own && [
      arcs("input", own.line.inputs.map((id) => this.stage.nodes.get(id)).filter(Boolean)),
      arcs("use", this.stage.users(node)),
    ]);
    this.move(true);
  }

  lineY({ block, row }) {
    return this.rectangle(block).y + 31 + 16 * row;
  }

  /** Inputs arrive on a block's left, and uses leave on its right. */
  arc(kind, ...ends) {
    const [[x1, y1], [x2, y2]] = ends.map((end) => {
      const { x, width } = this.rectangle(end.block);
      return [kind === "use" ? x + width : x, this.lineY(end)];
    });
    const bow = clamp(Math.abs(y2 - y1) / 3, 18, 90) * (kind === "use" ? 1 : -1);
    return svg("path", { class: kind, d: `M${x1} ${y1}C${x1 + bow} ${y1} ${x2 + bow} ${y2} ${x2} ${y2}` });
  }

  isInSight({ x, y, width, height }, margin) {
    const [left, top] = [x * this.zoom + this.x, y * this.zoom + this.y];
    return left < this.width + margin && left + width * this.zoom > -margin
      && top < this.height + margin && top + height * this.zoom > -margin;
  }

  /** Applies the pan and zoom, draws what came into sight, and drops what left it. */
  move(redraw = false) {
    const isFar = this.zoom < GraphView.LEGIBLE;
    if (redraw || isFar !== this.isFar) {
      this.drawn.clear();
      [this.edgeLayer, this.blockLayer].forEach((layer) => fill(layer));
    }
    this.isFar = isFar;
    this.world.style.transform = `translate(${Math.round(this.x)}px, ${Math.round(this.y)}px) scale(${this.zoom})`;
    this.world.style.setProperty("--zoom", isFar ? this.zoom : 1);
    this.world.classList.toggle("far", isFar);
    const update = (item, bounds, layer, draw) => {
      if (!this.isInSight(bounds, 100)) {
        this.drawn.get(item)?.remove();
        this.drawn.delete(item);
      } else if (!this.drawn.has(item)) {
        this.drawn.set(item, layer.appendChild(draw.call(this, item)));
      }
    };
    for (const block of this.stage.blocks) update(block, this.rectangle(block), this.blockLayer, this.drawBlock);
    for (const edge of this.edges) update(edge, edge.bounds, this.edgeLayer, this.drawEdge);
  }

  get extent() {
    const { boxes } = this.stage.layout;
    return [greatest(boxes.map(([x, , width]) => x + width)), greatest(boxes.map((box) => box[4]))];
  }

  /** The entry at the top, at a size that can be read. */
  start() {
    this.measure();
    const [width] = this.extent;
    this.zoom = clamp((this.width - 40) / width, 0.8, 1);
    const centre = width * this.zoom < this.width ? width / 2 : this.middle(this.stage.blocks[0]);
    [this.x, this.y] = [this.width / 2 - centre * this.zoom, 16];
  }

  /** A hidden pane has no size, and keeps the one it had. */
  measure() {
    this.width = this.box.clientWidth || this.width || 600;
    this.height = this.box.clientHeight || this.height || 600;
  }

  resize() {
    const old = this.width;
    this.measure();
    this.x += (this.width - old) / 2;
    this.move();
  }

  fit() {
    const [width, height] = this.extent;
    this.zoom = clamp(Math.min((this.width - 32) / width, (this.height - 32) / height), 0.001, 1);
    [this.x, this.y] = [(this.width - width * this.zoom) / 2, (this.height - height * this.zoom) / 2];
    this.move();
  }

  /** It turns on the nearest block, so that the view never ends between them. */
  zoomBy(factor, paneX = this.width / 2, paneY = this.height / 2) {
    const near = this.nearest(this.stage.blocks, paneX, paneY);
    const [x, y] = [clamp(near.x, 40, this.width - 40), clamp(near.y, 40, this.height - 40)];
    factor = clamp(this.zoom * factor, 0.001, 2.5) / this.zoom;
    [this.x, this.y] = [x + (this.x - near.x) * factor, y + (this.y - near.y) * factor];
    this.zoom *= factor;
    this.move();
  }

  /** Brings a line of a block into sight, close enough to read. */
  reveal({ block, row = 0 }) {
    const point = { x: this.rectangle(block).x + 60, y: this.lineY({ block, row }), width: 0, height: 0 };
    if (this.zoom < GraphView.LEGIBLE) this.zoom = 0.9;
    else if (this.isInSight(point, -12)) return;
    [this.x, this.y] = [this.width / 2 - this.middle(block) * this.zoom, this.height / 3 - point.y * this.zoom];
    this.move();
  }

  /** It stops at the drawing's edges, so that a held key cannot lose the graph. */
  scrollBy(right, down) {
    const moved = (from, distance, extent, pane) => {
      const ends = [16, pane - 16 - extent * this.zoom, from];
      return clamp(from - distance, least(ends), greatest(ends));
    };
    const [width, height] = this.extent;
    [this.x, this.y] = [moved(this.x, right, width, this.width), moved(this.y, down, height, this.height)];
    this.move();
  }

  wheel(event) {
    event.preventDefault();
    const { left, top } = this.box.getBoundingClientRect();
    if (event.ctrlKey || event.metaKey) {
      return this.zoomBy(1.01 ** -clamp(event.deltaY, -25, 25), event.clientX - left, event.clientY - top);
    }
    [this.x, this.y] = [this.x - event.deltaX, this.y - event.deltaY];
    this.move();
  }

  drag(down) {
    if (down.button !== 0) return;
    const [{ x, y }, listening] = [this, new AbortController()];
    const { signal } = listening;
    this.dragged = false;
    addEventListener("pointermove", ({ clientX, clientY }) => {
      const [dx, dy] = [clientX - down.clientX, clientY - down.clientY];
      this.dragged ||= Math.hypot(dx, dy) > 3;
      if (!this.dragged) return;
      [this.x, this.y] = [x + dx, y + dy];
      this.move();
    }, { signal });
    for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => listening.abort(), { signal });
  }

  click(event) {
    if (followName(event)) return;
    const [line, block] = [".line", ".block"].map((name) => event.target.closest(name));
    if (line) selectNode(Number(line.dataset.line));
    else if (block) selectBlock(Number(block.dataset.id));
    else select({});
  }
}

