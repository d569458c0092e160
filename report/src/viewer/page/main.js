// What the reader can do: choose a function, a step, panes and a selection.

const graph = new GraphView(byId("graph"));
const lists = {
  source: new LineList("source", sourceRow, selectSourceRow),
  ir: new LineList("ir", irRow, selectRow),
  clif: new LineList("clif", codeRow, ({ place }) => selectPlace(place)),
  assembly: new LineList("assembly", codeRow, ({ place }) => selectPlace(place)),
};

const PANES = [["source", "Source"], ["graph", "Graph"], ["ir", "IR"], ["clif", "Back end"], ["assembly", "Asm"]];
/** The panes on show: one set for the passes, and one for the machine code. */
let shown;

new Divider("sidebar", document.querySelector("aside"), "the sidebar");
for (const [pane, title] of PANES) {
  scrollByKeys(byId(pane), title, pane === "graph" ? (right, down) => graph.scrollBy(right, down) : scroller(byId(pane)));
  new Divider(pane, byId(`${pane}-pane`), title);
}
for (const [id, title] of [["remarks", "Remarks"], ["calls", "Inlining"]]) scrollByKeys(byId(id), title, scroller(byId(id)));

function showPanes() {
  fill(byId("toggles"), PANES.map(([pane, title], index) => {
    const exists = pane !== "source" || view.files.size > 0;
    const isOn = exists && shown[Number(view.isCode)].has(pane);
    byId(`${pane}-pane`).hidden = !isOn;
    return exists && html("button", { "aria-pressed": isOn, title: `Key ${index + 1}`, click: () => togglePane(pane) }, title);
  }));
}

function togglePane(pane) {
  const panes = shown[Number(view.isCode)];
  if (!panes.delete(pane)) panes.add(pane);
  remember({ [view.isCode ? "code-panes" : "panes"]: [...panes].join(" ") });
  showPanes();
  revealSelection();
}

function showFunction(index, label) {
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
  fill(byId("listings"), compiled.listings.map(({ label, ns, lines }) => html("option", { value: label },
    ns == null ? label : `after ${label}, ${quantity(ns, "ns")}${lines ? "" : ", no change"}`)));
  showListing(compiled.listings.findIndex(({ label }) => label === recalled("listing")));
  lists.assembly.show(compiled.assembly, ({ text }) => text.length);
  for (const pane of ["clif", "assembly"]) lists[pane].scrollTo(0, 0);
  lists.assembly.box.style.setProperty("--gutter", `${compiled.code_bytes.toString(16).length + 1}ch`);
  // A pane can be scrolled only once it is on show.
  view.files = sourceFiles(compiled);
  const step = label === MACHINE_CODE ? compiled.stages.length : compiled.stages.findIndex((stage) => stage.label === label);
  showStep(step, false);
  showSources();
  if (label != null && step < 0) reportMissing("step", "pass", label, view.label);
}

/** Shows the machine IR after one pass of the back end, or the CLIF. A pass that changed nothing has no lines of its own. */
function showListing(index) {
  byId("listings").selectedIndex = Math.max(index, 0);
  const { lines } = view.compiled.listings.slice(0, byId("listings").selectedIndex + 1).findLast(({ lines }) => lines);
  lists.clif.show(lines, ({ text }) => text.length);
}

/** Says that something asked for is not on this page. The address keeps it, in case it is back after the next reload. */
function reportMissing(noun, key, wanted, instead) {
  byId("missing").append(html("div", {}, `This page has no ${noun} `, html("b", {}, wanted), `, so it shows ${instead}.`));
  byId("missing").hidden = false;
  remember({ [key]: wanted });
}

function showAddress() {
  Divider.restore();
  shown = [recalled("panes") ?? "source graph ir", recalled("code-panes") ?? "source ir clif assembly"]
    .map((panes) => new Set(panes.split(" ")));
  const [wanted, named] = [recalled("function"), (text) => data.functions.findIndex(({ name }) => name === text)];
  const found = wanted == null ? -1 : named(wanted);
  showFunction(found >= 0 ? found : Math.max(named("main"), 0), recalled("pass"));
  if (wanted != null && found < 0) reportMissing("function", "function", wanted, view.compiled.name);
}

function showStep(step, isSameFunction = true) {
  view.step = clamp(step, 0, view.compiled.stages.length);
  const { stage, isCode } = view;
  const isBefore = view.before && !isCode && stage.previous != null;
  remember({ function: view.compiled.name, pass: view.label });
  fill(byId("missing")).hidden = true;
  showPanes();
  showStages();
  scrollWithin(byId("stages").querySelector('[aria-current="true"]'));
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
  if (kept >= 0 || !isSameFunction) ir.scrollTo(kept < 0 ? 0 : indices.get(top[kept]) - kept, isSameFunction ? undefined : 0);
  finder.update();
  select(view.selection);
}

function select(selection) {
  const { compiled } = view;
  const [source, ...callers] = compiled.frames(selection.place).map((frame) => compiled.places[frame]).filter(hasText);
  const places = new Set(selection.place == null ? [] : [selection.place]);
  view.selection = { places, source, callers, ...selection };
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
  const { node, block, source } = view.selection;
  if (source) showFile(source.file);
  lists.source.reveal((row) => isSameLine(source, row));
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

/** Selects the next row of the IR that passes `test`, going round. */
function seek(direction, test) {
  const { rows } = lists.ir;
  const selected = rows.findIndex(isSelectedRow);
  const from = selected < 0 && direction < 0 ? 0 : selected;
  for (let step = 1; step <= rows.length; step++) {
    const row = rows[(from + direction * step + rows.length) % rows.length];
    if (test(row)) return selectRow(row);
  }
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
  // A list of choices keeps the keys that spell a name.
  const isOwnKey = target.matches("input") || target.matches("select") && /^(\w|Escape)$/.test(key);
  if (isOwnKey) {
    if (key === "Enter" && target === byId("find")) finder.next(event.shiftKey ? -1 : 1);
    if (key === "Escape") target.blur();
  } else if (KEYS.has(key) && !hasModifier(event)) {
    event.preventDefault();
    KEYS.get(key)();
  }
});
byId("functions").addEventListener("change", ({ target }) => showFunction(target.selectedIndex, view.label));
byId("listings").addEventListener("change", ({ target }) => {
  remember({ listing: target.value });
  showListing(target.selectedIndex);
  finder.update();
  revealSelection();
});
byId("calls-filter").addEventListener("input", () => { filterCalls(); finder.update(); });

fill(byId("module"), data.module);
fill(byId("caveat"), `Times are of one run${data.debug_build ? " of a debug build" : ""}. `,
  html("code", {}, "tare bench passes"), " measures them.");
fill(byId("functions"), data.functions.map(({ name }) => html("option", {}, name)));
byId(data.functions.length > 1 ? "name" : "functions").hidden = true;
followAddress(showAddress);
