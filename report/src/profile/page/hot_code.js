// Hot code: each instruction that ran and its count, beside the IR and the source that it came from.

const share = (count) => `${(100 * count / (data.instructions.total || 1)).toFixed(2)}%`;
const cell = (name, ...content) => html("td", { class: name }, content);
const head = (...headings) => html("thead", {}, html("tr", {}, headings.map((heading, index) =>
  html("th", { class: index < 2 ? "number" : null }, heading))));

/** A stretch whose hottest instruction is below this share of the function's hottest is folded away. */
const COLD = 0.01;

/** For each function, what opens its listing and gives the table, which is drawn only when it is needed. */
const openListing = [];

function listing({ name, total, stretches }, index) {
  const heat = (stretch) => greatest(stretch.code.map((line) => line[3]));
  const hottest = greatest(stretches.map(heat));
  const rows = (stretch) => stretch.code.map(([offset, text, kind, count], line) => html("tr", {},
    html("td", { class: "number count", style: `--heat:${100 * count / hottest}%` }, number(count)),
    cell("number soft", share(count)),
    cell("number soft mono", offset.toString(16)),
    cell("mono assembly", text),
    cell(`kind ${kind}`, kind === "other" ? null : kind),
    line === 0 && [
      html("td", { class: "mono ir", rowspan: stretch.code.length }, stretch.ir.map((node) => html("div", {}, node))),
      html("td", { class: "source", rowspan: stretch.code.length },
        html("div", { class: "mono" }, stretch.source), html("div", { class: "soft" }, stretch.frames.join(" < "))),
    ]));
  const body = (stretch) => html("tbody", { class: heat(stretch) < COLD * hottest ? "cold" : null }, rows(stretch));
  const table = html("table", { class: "code" });
  const draw = () => {
    if (table.childElementCount === 0) fill(table, head("count", "share", "offset", "assembly", "kind", "IR", "source"), stretches.map(body));
  };
  const details = html("details", { id: `function-${index}`, toggle: draw },
    html("summary", {}, html("b", {}, name), ` ${number(total)} instructions, ${share(total)}`), table);
  details.open = index < 3;
  openListing[index] = () => { draw(); details.open = true; return table; };
  return details;
}

const lineName = (line) => line?.join(":");

/** For each source line, the index of the function that ran the most instructions for it. */
const functionOfLine = new Map(data.hot
  .flatMap(({ stretches }, index) => [...Map.groupBy(stretches, ({ line }) => lineName(line))]
    .map(([line, own]) => ({ line, index, total: sum(own.flatMap(({ code }) => code.map((instruction) => instruction[3]))) })))
  .filter(({ line }) => line != null).sort((a, b) => a.total - b.total).map(({ line, index }) => [line, index]));

/** `text` as a link to the code of `line`, if the page has that. */
function linkToCode(line, text) {
  if (!functionOfLine.has(lineName(line))) return text;
  return html("a", { href: `#${new URLSearchParams({ line: lineName(line) })}`, title: "Show its loop in the assembly", click(event) {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    // The address keeps the reader's other choices, and Back returns to the table.
    event.preventDefault();
    history.pushState(null, "");
    remember({ line: lineName(line) });
    showLine();
  } }, text);
}

/** Marks the instructions of the address's line and the loop around the hottest of them, and goes there. */
function showLine() {
  for (const row of document.querySelectorAll(".in-loop, .of-line")) row.classList.remove("in-loop", "of-line");
  const line = recalled("line");
  if (!functionOfLine.has(line)) return;
  const { stretches } = data.hot[functionOfLine.get(line)];
  const rows = [...openListing[functionOfLine.get(line)]().querySelectorAll("tbody tr")];
  const code = stretches.flatMap((stretch) => stretch.code);
  const lines = stretches.flatMap((stretch) => stretch.code.map(() => lineName(stretch.line)));
  const own = [...code.keys()].filter((index) => lines[index] === line);
  const hottest = own.reduce((best, index) => code[index][3] > code[best][3] ? index : best);
  const loop = loopAround(code, hottest);
  own.forEach((index) => rows[index].classList.add("of-line"));
  loop.forEach((index) => rows[index].classList.add("in-loop"));

  // The loop's start comes to the top, unless that would leave the line out of sight.
  const top = (index) => rows[index].getBoundingClientRect().top;
  scrollBy(0, Math.max(top(loop[0] ?? hottest) - 60, top(hottest) - innerHeight * 2 / 3));
  rows[hottest].tabIndex = -1;
  rows[hottest].focus({ preventScroll: true });
}

function hotCodeSection(hot) {
  const showCold = html("input", { type: "checkbox", id: "cold", change: () => document.body.classList.toggle("all", showCold.checked) });
  return hot.length > 0 && section("Hot code", "Code that never ran is left out. A line in the tables above links to its instructions, with a bar beside their loop.",
    html("label", {}, showCold, " Show code that ran under a hundredth as often as its function's hottest."), hot.map(listing));
}

