// A profile's page, from top to bottom.

function tableSection({ title, headings, rows, count }) {
  const figure = (heading, index) => ({
    heading, name: "number", key: ({ figures }) => parseFloat(figures[index]),
    cell: ({ figures }) => cell("number", /^\d+$/.test(figures[index]) ? BigInt(figures[index]).toLocaleString("en-US") : figures[index]),
  });
  const columns = [
    ...headings.slice(0, -1).map(figure),
    { heading: headings.at(-1), key: ({ name }) => name,
      cell: ({ name, source, line }) => cell("place mono", linkToCode(line, name), source && html("div", { class: "excerpt" }, source)) },
  ];
  return section(title, count > rows.length && `The first ${number(rows.length)} of ${number(count)}; --top all keeps them all.`,
    rows.length === 0 ? html("p", { class: "soft" }, "None.")
      : sortableTable({ columns, rows, textOf: ({ name, source }) => [name, source ?? ""], atFirst: data.top }));
}

function flameSection({ stacks, samples }) {
  if (samples === 0) return null;
  const graph = new FlameGraph();
  graph.show(stacks);
  return section("Where the time goes", FLAME_HELP, graph.elements);
}

document.title = printable(`${data.program} · tare profile`);
fill(byId("title"), `profile of ${data.program}`);
fill(byId("machine"), data.instructions?.valgrind);
const sections = [
  data.trap && section("The trap", null, html("div", { class: "warning", id: "trap" },
    data.trap.message, html("ol", { class: "mono", start: 0 }, data.trap.frames.map((frame) => html("li", {}, frame))))),
  data.stack && flameSection(data.stack),
  ...data.tables.map(tableSection),
  hotCodeSection(data.hot),
].filter(Boolean);
fill(byId("content"),
  data.warning && html("p", { class: "warning", id: "incomplete" }, `Warning: ${data.warning}.`),
  sections.length > 3 && html("nav", { "aria-label": "Contents" }, sections.map((part) =>
    html("button", { click: () => part.scrollIntoView() }, part.firstChild.textContent.replace(/: [\d ]+of \d+/, "").split(/[:,]/)[0]))),
  sections);
followAddress(showLine);
