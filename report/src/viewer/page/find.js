// Finding a value, a block or text, in every pane.

const finder = {
  /** Each has its `row`, its `pane` if that can be hidden, and a way to `pick` it. */
  matches: [],
  rows: new Set(),
  /** Which of them was picked last. */
  index: -1,

  /** Looks again, after the text or what is on show has changed. */
  update() {
    const { text } = this;
    const isName = /^[%b]\d+$/.test(text);
    const inIr = ({ line, block }) => isName ? text === (line ? `%${line.id}` : `b${block.id}`) : line && contains(line.text, text);
    const inText = (row) => contains(row.text, text);
    const among = (pane, rows, test, pick) => rows.filter(test).map((row) => ({ pane, row, pick: () => pick(row) }));
    this.matches = text === "" ? [] : [
      among("ir", lists.ir.rows, inIr, selectRow),
      isName ? [] : [
        among("source", [...view.files.values()].flat(), inText, selectSourceRow),
        ["clif", "assembly"].map((pane) => among(pane, lists[pane].rows, inText, ({ place }) => selectPlace(place))),
        among(null, Object.values(notes).flat().filter(({ element }) => !element.hidden),
          ({ element }) => contains(element.textContent, text), ({ element }) => element.click()),
      ],
    ].flat(Infinity);
    [this.rows, this.index] = [new Set(this.matches.map(({ row }) => row)), -1];
    byId("find").classList.toggle("missing", text !== "" && this.matches.length === 0);
    fill(byId("found"), text !== "" && `${number(this.matches.length)} found`);
    Object.values(notes).flat().forEach((note) => note.element.classList.toggle("found", this.rows.has(note)));
    Object.values(lists).forEach((list) => list.paint());
  },

  get text() { return byId("find").value.trim().toLowerCase(); },

  /** While the reader types, each pane scrolls to its first match, and nothing is selected. */
  preview() {
    for (const list of Object.values(lists)) {
      const row = list.rows.find((other) => this.rows.has(other));
      if (row) list.revealText(row, this.text);
    }
    const inIr = this.matches.find(({ pane }) => pane === "ir")?.row;
    const inGraph = inIr && (inIr.line ? graph.stage.nodes.get(inIr.line.id) : { block: graph.stage.blockById.get(inIr.block.id) });
    if (inGraph?.block) graph.reveal(inGraph);
    for (const list of Object.values(notes)) {
      const note = list.find((other) => this.rows.has(other));
      if (note) scrollWithin(note.element);
    }
  },

  get current() { return this.matches[this.index]?.row; },

  next(direction) {
    const { length } = this.matches;
    if (length === 0) return;
    this.index = (Math.max(this.index, direction < 0 ? 0 : -1) + direction + length) % length;
    const { pane, row, pick } = this.matches[this.index];
    if (pane && byId(`${pane}-pane`).hidden && (pane !== "ir" || byId("graph-pane").hidden)) togglePane(pane);
    pick();
    const element = !pane ? row.element : byId(`${pane}-pane`).hidden ? byId("graph") : lists[pane].revealText(row, this.text);
    if (!pane) scrollWithin(element);
    // In a narrow or a short window, the pane itself may be out of sight.
    const { top, bottom } = element.getBoundingClientRect();
    if (top < 0 || bottom > innerHeight) scrollBy(0, (top + bottom - innerHeight) / 2);
    fill(byId("found"), `${number(this.index + 1)} of ${number(length)}`);
  },
};

byId("find").addEventListener("input", () => { finder.update(); finder.preview(); });

