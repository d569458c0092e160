// What the reader can do: choose a function, a step, panes and a selection.

const graph = new GraphView(byId("graph"));
const lists = {
  source: new LineList("source", sourceRow, ({ line }) =>
    select({ sourceLine: line, places: view.compiled.placesUnder((place) => place.line === line) })),
  ir: new LineList("ir", irRow, selectRow),
  clif: new LineList("clif", codeRow, ({ place }) => selectPlace(place)),
  assembly: new LineList("assembly", codeRow, ({ place }) => selectPlace(place)),
};

const PANES = [["source", "Source"], ["graph", "Graph"], ["ir", "IR"], ["clif", "CLIF"], ["assembly", "Asm"]];
/** The panes on show: one set for the passes, and one for the machine code. */
const shown = [new Set(["source", "graph", "ir"]), new Set(["source", "ir", "clif", "assembly"])];

function showPanes() {
  fill(byId("toggles"), PANES.map(([pane, title], index) => {
    const exists = pane !== "source" || data.source != null;
    const isOn = exists && shown[Number(view.isCode)].has(pane);
    byId(`${pane}-pane`).hidden = !isOn;
    return exists && html("button", { "aria-pressed": isOn, title: `Key ${index + 1}`, click: () => togglePane(pane) }, title);
  }));
}

function togglePane(pane) {
  const panes = shown[Number(view.isCode)];
  if (!panes.delete(pane)) panes.add(pane);
  showPanes();
  revealSelection();
}

function showFunction(index, step) {
  const compiled = view.compiled = new CompiledFunction(data.functions[index]);
  view.selection = { places: new Set() };
  byId("functions").selectedIndex = index;
  document.title = printable(`${compiled.name} · tare`);
  const last = compiled.stages.at(-1);
  fill(byId("name"), compiled.name);
  fill(byId("summary"), `${counted(last.nodes.size, "node")}, ${counted(last.blocks.length, "block")}, `,
    `${quantity(compiled.code_bytes, "B")} of code`);
  fill(byId("assembly-title"), counted(compiled.assembly.length, "instruction"));
  showCalls();
  showStep(step, false);

  const withCode = new Set(compiled.places.map(({ line }) => line));
  const source = (data.source ?? []).map((text, index) => ({ text, line: index + 1, hasCode: withCode.has(index + 1) }));
  for (const [pane, rows] of [["source", source], ["clif", compiled.clif], ["assembly", compiled.assembly]]) {
    lists[pane].show(rows, ({ text }) => text.length);
    lists[pane].scrollTo(0);
  }
  lists.source.box.style.setProperty("--gutter", `${String(source.length).length + 1}ch`);
  lists.assembly.box.style.setProperty("--gutter", `${compiled.code_bytes.toString(16).length + 1}ch`);
  const own = compiled.places.filter(({ caller }) => caller == null);
  if (own.length > 0) lists.source.scrollTo(least(own.map(({ line }) => line)) - 4);
}

function showStep(step, isSameFunction = true) {
  view.step = clamp(step, 0, view.compiled.stages.length);
  const { stage, isCode } = view;
  const isBefore = view.before && !isCode && stage.previous != null;
  history.replaceState(null, "", `#${byId("functions").selectedIndex}/${view.step}`);
  showPanes();
  showStages();
  byId("stages").querySelector('[aria-current="true"]').scrollIntoView({ block: "nearest" });
  showRemarks();

  byId("before").setAttribute("aria-pressed", view.before);
  fill(byId("graph-title"), `${isBefore ? "before" : "after"} ${stage.label}`);
  graph.show(isBefore ? stage.previous : stage, isCode ? null : stage, isSameFunction);

  // The row at the top stays there, so that the reader keeps their place.
  const { ir } = lists;
  const key = ({ line, block }) => line?.id ?? `b${block.id}`;
  const top = isSameFunction ? ir.rows.slice(ir.first, ir.first + ir.count).map(key) : [];
  const rows = !isCode ? stage.rows
    : stage.rows.filter(({ mark }) => mark !== "removed").map(({ block, line }) => ({ block, line }));
  fill(byId("ir-title"), `after ${stage.label} `, !isCode && tally([...stage.marks.values()]));
  ir.show(rows, ({ line, old }) => line ? line.text.length + (old?.line.text.length ?? 0) : 32);
  const indices = new Map(rows.map((row, index) => [key(row), index]));
  const kept = top.findIndex((name) => indices.has(name));
  if (kept >= 0 || !isSameFunction) ir.scrollTo(kept < 0 ? 0 : indices.get(top[kept]) - kept);
  select(view.selection);
}

function select(selection) {
  const { compiled } = view;
  const [sourceLine, ...callerLines] = compiled.frames(selection.place).map((frame) => compiled.places[frame].line);
  const places = new Set(selection.place == null ? [] : [selection.place]);
  view.selection = { places, sourceLine, callerLines, ...selection };
  showDetails();
  graph.paint();
  Object.values(lists).forEach((list) => list.paint());
  revealSelection();
}

const selectPlace = (place) => select({ place });
const selectBlock = (block) => select({ block });

function selectNode(node) {
  const { line } = view.stage.nodes.get(node) ?? view.compiled.history(node).at(-1);
  select({ node, place: line.place });
}

function selectRow({ line, block }) {
  if (line) selectNode(line.id);
  else selectBlock(block.id);
}

function isSelectedRow({ line, block }) {
  return line ? line.id === view.selection.node : block.id === view.selection.block;
}

function revealSelection() {
  const { node, block, sourceLine } = view.selection;
  lists.source.reveal(({ line }) => line === sourceLine);
  const { box } = lists.source;
  const word = box.querySelector(".hit")?.getBoundingClientRect();
  if (word) box.scrollLeft += word.right - box.getBoundingClientRect().right + 40;
  if (!lists.ir.reveal(isSelectedRow)) lists.ir.reveal(({ line }) => line && isLinked(line));
  lists.clif.reveal(isLinked);
  lists.assembly.reveal(isLinked);
  const { nodes, blockById } = graph.stage;
  const target = blockById.has(block) ? { block: blockById.get(block) }
    : nodes.get(node) ?? [...nodes.values()].find(({ line }) => isLinked(line));
  if (target) graph.reveal(target);
}

/** Selects the next row of the IR that passes `test`, going round. Says if there is one. */
function seek(direction, test) {
  const { rows } = lists.ir;
  const selected = rows.findIndex(isSelectedRow);
  const from = selected < 0 && direction < 0 ? 0 : selected;
  for (let step = 1; step <= rows.length; step++) {
    const row = rows[(from + direction * step + rows.length) % rows.length];
    if (!test(row)) continue;
    selectRow(row);
    return true;
  }
  return false;
}

function find(text, direction) {
  const isName = /^[%b]\d+$/.test(text);
  const found = seek(direction, ({ line, block }) =>
    isName ? text === (line ? `%${line.id}` : `b${block.id}`) : line?.text.includes(text));
  byId("find").classList.toggle("missing", !found);
}

const BUTTONS = {
  "before": ["b", () => { view.before = !view.before; showStep(view.step); }],
  "zoom-in": ["+", () => graph.zoomBy(1.3)],
  "zoom-out": ["-", () => graph.zoomBy(1 / 1.3)],
  "fit": ["f", () => graph.fit()],
  "next-change": ["n", () => seek(1, ({ mark }) => mark)],
  "previous-change": ["p", () => seek(-1, ({ mark }) => mark)],
};
const KEYS = new Map([
  ...Object.values(BUTTONS),
  ...PANES.map(([pane], index) => [String(index + 1), () => togglePane(pane)]),
  ["=", BUTTONS["zoom-in"][1]],
  ["ArrowLeft", () => showStep(view.step - 1)],
  ["ArrowRight", () => showStep(view.step + 1)],
  ["Escape", () => { byId("keys").hidePopover(); select({}); }],
  ["/", () => byId("find").select()],
  ["?", () => byId("keys").togglePopover()],
]);

for (const [id, [, action]] of Object.entries(BUTTONS)) byId(id).addEventListener("click", action);
addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (target === byId("find")) {
    if (key === "Enter") find(target.value.trim(), event.shiftKey ? -1 : 1);
    if (key === "Escape") target.blur();
  } else if (KEYS.has(key) && !target.matches("select") && !(event.ctrlKey || event.metaKey || event.altKey)) {
    event.preventDefault();
    KEYS.get(key)();
  }
});
byId("functions").addEventListener("change", ({ target }) => {
  showFunction(target.selectedIndex, view.step);
  target.blur();
});

fill(byId("module"), data.module);
fill(byId("caveat"), `Times are of one run${data.debug_build ? " of a debug build" : ""}. `,
  html("code", {}, "tare bench passes"), " measures them.");
fill(byId("functions"), data.functions.map(({ name }) => html("option", {}, name)));
byId(data.functions.length > 1 ? "name" : "functions").hidden = true;
{
  // The address keeps the place, so that a page that was made again reloads where it was.
  const [, index, step] = location.hash.match(/^#(\d+)\/(\d+)$/) ?? [];
  const main = Math.max(0, data.functions.findIndex(({ name }) => name === "main"));
  showFunction(data.functions[index] ? Number(index) : main, Number(step ?? 0));
}
