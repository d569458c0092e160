// Every figure of every row, to sort and filter.

function figuresSection(rows) {
  const AT_FIRST = 200;
  const keys = (field) => [...new Set(rows.flatMap((row) => Object.keys(row[field])))];
  const words = (heading, key) => ({ heading, key, cell: (row) => html("td", { class: "name", title: key(row) }, key(row)) });
  const figure = (name) => {
    const withMargin = rows.some((row) => hasInterval(row.metrics[name]));
    return {
      heading: name, isFigure: true, withMargin,
      key: (row) => row.metrics[name] ? -(row.metrics[name].score ?? Infinity) : Infinity,
      cell: (row) => figureCell(row.metrics[name], withMargin),
    };
  };
  const columns = [
    words("name", (row) => row.name),
    ...keys("params").map((name) => words(name, (row) => row.params[name] ?? "")),
    ...keys("metrics").sort((a, b) => b.startsWith("time") - a.startsWith("time")).map(figure),
    rows.some((row) => row.verdict) && words("verdict", (row) => row.verdict ?? ""),
  ].filter(Boolean);

  let [sorted, sortedBy, limit] = [rows, null, AT_FIRST];
  const body = html("tbody", {});
  const filter = html("input", { type: "search", placeholder: "Filter", "aria-label": "Filter the rows", input: show });
  const more = html("button", { click: () => { limit *= 5; show(); } });
  function show() {
    const kept = sorted.filter((row) =>
      [row.name, row.verdict ?? "", ...Object.values(row.params)].some((text) => text.includes(filter.value)));
    fill(body, kept.slice(0, limit).map((row) => html("tr", {}, columns.map(({ cell }) => cell(row)))));
    fill(more, `Show more of ${counted(kept.length, "row")}`).hidden = kept.length <= limit;
  }
  function sort({ key }) {
    sorted = key === sortedBy ? sorted.toReversed() : rows.toSorted((a, b) => (key(a) > key(b)) - (key(a) < key(b)));
    sortedBy = key;
    show();
  }
  show();
  const heading = (column) => html("th", { class: column.isFigure ? "number" : null },
    html("button", { click: () => sort(column) }, column.heading), column.withMargin && span("margin"));
  return section("All figures", "Click a heading to sort.", filter,
    html("div", { class: "wide" }, html("table", { id: "figures" },
      html("thead", {}, html("tr", {}, columns.map(heading))), body)),
    more);
}

