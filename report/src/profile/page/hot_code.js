// Hot code: each instruction that ran and its count, beside the IR and the source that it came from.

const share = (count) => `${(100 * count / (data.instructions.total || 1)).toFixed(2)}%`;
const cell = (name, ...content) => html("td", { class: name }, content);
const head = (...headings) => html("thead", {}, html("tr", {}, headings.map((heading, index) =>
  html("th", { class: index < 2 ? "number" : null }, heading))));

/** A stretch whose hottest instruction is below this share of the function's hottest is folded away. */
const COLD = 0.01;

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
  const details = html("details", { id: `function-${index}`, toggle: () => {
    if (table.childElementCount === 0) fill(table, head("count", "share", "offset", "assembly", "kind", "IR", "source"), stretches.map(body));
  } }, html("summary", {}, html("b", {}, name), ` ${number(total)} instructions, ${share(total)}`), table);
  details.open = index < 3;
  return details;
}

function hotCodeSection(hot) {
  const showCold = html("input", { type: "checkbox", id: "cold", change: () => document.body.classList.toggle("all", showCold.checked) });
  return hot.length > 0 && section("Hot code", "Code that never ran is left out.",
    html("label", {}, showCold, " Show code that ran under a hundredth as often as its function's hottest."), hot.map(listing));
}

