// Every figure of every row, and the flame graph of those that have samples.

/** In a comparison, one side's figure. Counts go in full, or one more byte would not show. */
function sideText(metric, side) {
  if (metric?.[side] == null) return "";
  return metric.exact ? number(metric[side]) : quantity(metric[side], metric.compared_unit ?? "ns");
}

/** One of the grids that the terminal shows too. */
function gridTable({ title, columns }) {
  const cell = ({ heading, numeric }, text) => heading === "verdict"
    ? html("td", { class: "verdict" }, verdictText(text))
    : html("td", { class: numeric ? "number" : "name", title: text }, text);
  return [title && html("h3", {}, title), html("div", { class: "wide" }, html("table", { class: "grid" },
    html("thead", {}, html("tr", {}, columns.map(({ heading, numeric }) => html("th", { class: heading === "verdict" ? heading : numeric ? "number" : null }, heading)))),
    html("tbody", {}, columns[0]?.cells.map((_, line) => html("tr", {}, columns.map((column) => cell(column, column.cells[line])))))))];
}

/**
 * A verdict ends its row. In a table that is wider than the window it follows the name instead, where it
 * is in sight without covering a figure.
 */
function placeVerdicts() {
  for (const table of document.querySelectorAll(".bars, table.grid")) {
    const cells = table.querySelectorAll(".verdict");
    const overflows = table.parentElement.scrollWidth > table.parentElement.clientWidth;
    for (const cell of cells) {
      if (overflows) cell.parentElement.firstChild.after(cell);
      else cell.parentElement.append(cell);
    }
  }
}

new ResizeObserver(placeVerdicts).observe(byId("content"));

function figuresSection(rows, isComparison) {
  const keys = (field) => [...new Set(rows.flatMap((row) => Object.keys(row[field])))];
  const words = (heading, key, name = "name") =>
    ({ heading, key, name, cell: (row) => html("td", { class: name, title: key(row) }, key(row)) });
  const figure = (name) => {
    const inexact = rows.map(metric(name)).find(hasInterval);
    const side = (which) => ({
      heading: `${name}, ${which}`, name: "number", key: (row) => row.metrics[name]?.[which],
      cell: (row) => html("td", { class: "number" }, sideText(row.metrics[name], which)),
    });
    const own = {
      heading: isComparison ? `${name}, change` : name, name: "number", after: inexact && span(marginClass(inexact)),
      key: (row) => row.metrics[name] && (row.metrics[name].score ?? Infinity),
      cell: (row) => figureCell(row.metrics[name], Boolean(inexact), isComparison ? changeText : scoreText),
    };
    return isComparison ? [side("old"), side("new"), own] : [own];
  };
  const columns = [
    words("name", (row) => row.name),
    // This table is usually wider than the window, so the verdict follows the name.
    rows.some((row) => row.verdict) && words("verdict", (row) => row.verdict ?? "", "verdict"),
    ...keys("params").map((name) => words(name, (row) => row.params[name] ?? "")),
    ...keys("metrics").sort((a, b) => b.startsWith("time") - a.startsWith("time")).flatMap(figure),
  ].filter(Boolean);
  const textOf = (row) => [row.name, row.verdict ?? "", ...Object.values(row.params)];
  return section("All figures", "Click a heading to sort.", sortableTable({ id: "figures", columns, rows, textOf, atFirst: 200 }));
}

function flameSection(rows) {
  const sampled = rows.filter((row) => Object.keys(row.stack?.stacks ?? {}).length > 0);
  if (sampled.length === 0) return null;
  const [graph, labelOf] = [new FlameGraph(), labeller(sampled)];
  graph.show(sampled[0].stack.stacks);
  return section("Where the time goes", FLAME_HELP,
    html("select", { "aria-label": "Row", change: ({ target }) => graph.show(sampled[target.selectedIndex].stack.stacks) },
      sampled.map((row) => html("option", {}, labelOf(row)))), " ",
    graph.elements);
}

