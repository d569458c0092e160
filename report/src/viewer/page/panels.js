// Around the panes: the list of passes, remarks, the inlining tree, and the selection's details.

function showStages() {
  const { stages, backend_ns } = view.compiled;
  const slowest = greatest(stages.map(({ ns }) => ns));
  const button = (index, name, attributes, ...cells) => html("button", {
    class: "stage", "data-stage": name, title: name, "aria-current": index === view.step,
    // The list is one stop on the way to the panes, since the arrow keys move within it.
    tabindex: index === view.step ? 0 : -1, click: () => showStep(index), ...attributes,
  }, html("span", {}, name), cells);
  fill(byId("stages"),
    html("div", { class: "stage heading" }, span("", "Pass"), span(""), span("number", "time"), span("number", "nodes")),
    stages.map((stage, index) => button(index, stage.label,
      { class: classes("stage", index && !stage.marks.size && "idle"), style: `--share:${stage.ns / slowest}` },
      tally([...stage.marks.values()]), span("number", quantity(stage.ns, "ns")), span("number", number(stage.nodes.size)))),
    button(stages.length, MACHINE_CODE, {}, span(""), span("number", quantity(backend_ns, "ns")), span("")));
}

/** The elements of the remarks and of the calls on show, each with its place. */
const notes = { remarks: [], calls: [] };

function note({ place, depth = 1 }, isDone, text, where, why) {
  const element = html("div", {
    class: classes("note", isDone && "done"), style: `--depth:${depth - 1}`,
    click: () => select({ place, places: view.compiled.placesUnder((_, index) => index === place) }),
  }, text, " ", span("where", where), why && span("why", why));
  return { place, depth, element };
}

function showNotes(id, list, count, none) {
  notes[id] = list;
  fill(byId(id), list.length ? list.map(({ element }) => element) : html("div", { class: "soft" }, none));
  fill(byId(`${id}-count`), list.length > 0 && count);
}

function showRemarks() {
  const remarks = view.isCode ? [] : view.stage.remarks;
  const item = (remark) => note(remark, remark.applied, remark.text, view.compiled.places[remark.place]?.name);
  showNotes("remarks", remarks.map(item), number(remarks.length), "None from this step.");
}

function showCalls() {
  const { calls, places } = view.compiled;
  // The tree already says which function a call is in.
  const where = ({ place }) => places[place]?.at;
  const item = (call) => note(call, call.inlined, call.callee, where(call), call.summary);
  const inlined = calls.filter((call) => call.inlined).length;
  showNotes("calls", calls.map(item), `${inlined} of ${counted(calls.length, "call")}`, "No call was considered.");
  byId("calls-filter").hidden = calls.length === 0;
  filterCalls();
}

/** Keeps the calls that match, and those that they are inside of. */
function filterCalls() {
  let keptDepth = 0;
  for (const { element, depth } of notes.calls.toReversed()) {
    element.hidden = !(depth < keptDepth || contains(element.textContent, byId("calls-filter").value));
    if (!element.hidden) keptDepth = depth;
  }
}

function showDetails() {
  const { compiled, selection: { node, block, place, places } } = view;
  const stage = graph.stage;
  for (const list of Object.values(notes)) {
    for (const item of list) item.element.classList.toggle("linked", isLinked(item));
    const linked = list.find((item) => isLinked(item) && !item.element.hidden);
    if (linked && !list.some(({ element }) => element.matches(":hover"))) scrollWithin(linked.element);
  }

  const column = (title, count, lines) => {
    const box = html("div", { class: "lines" }, lines);
    scrollByKeys(box, title, scroller(box));
    return html("section", {}, html("h2", {}, title, html("span", {}, count)), box);
  };
  const entry = (click, ...parts) =>
    html("div", { class: "line", click: (event) => followName(event) || click() }, parts);
  const nodes = (title, found) => column(title, number(found.length),
    found.slice(0, 500).map(({ line }) => entry(() => selectNode(line.id), nodeText(line))));
  const blocks = (title, found) => column(title, number(found.length),
    found.map((other) => entry(() => selectBlock(other.id), `b${other.id} `, span("soft", blockFacts(other)))));
  const frames = column("Position", "", compiled.frames(place).map((frame, depth) =>
    entry(() => selectPlace(frame), depth > 0 && span("soft", "inlined at "), compiled.places[frame].name)));

  let columns = html("p", { class: "soft" },
    "Click a line or a value in any pane to follow it through the others. ← and → step through the passes.");
  if (node != null) {
    const history = compiled.history(node).map(({ index, mark, line, block }, at, all) =>
      html("div", { class: `line ${mark}`, click: () => showStep(index) },
        span("gutter", compiled.stages[index].label), " ",
        mark === "removed" ? "removed" : mark === "moved" ? `moved to b${block.id}` : nodeText(line, all[at - 1]?.line.text)));
    const inputs = stage.nodes.get(node)?.line.inputs.map((id) => stage.nodes.get(id)).filter(Boolean);
    columns = [column(`%${node}`, inputs ? "through the passes" : `is not in the graph after ${stage.label}`, history),
      nodes("Inputs", inputs ?? []), nodes("Uses", stage.users(node)), frames];
  } else if (stage.blockById.has(block)) {
    const { index, targets } = stage.blockById.get(block);
    columns = [blocks(`Into b${block}`, stage.blocks.filter((other) => other.targets.includes(index))),
      blocks(`Out of b${block}`, targets.map((target) => stage.blocks[target]))];
  } else if (places.size > 0) {
    const instructions = compiled.assembly.filter(isLinked);
    columns = [nodes("Nodes", [...stage.nodes.values()].filter(({ line }) => isLinked(line))),
      column("Instructions", number(instructions.length),
        instructions.slice(0, 500).map((row) => entry(() => selectPlace(row.place), row.text))),
      place != null && frames];
  }
  fill(byId("details"), columns);
}

