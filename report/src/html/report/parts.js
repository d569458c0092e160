// What results and profiles share: sections, and tables to sort and filter.

const percent = (share) => `${clamp(share, 0, 1) * 100}%`;

const section = (title, explanation, ...content) => content.flat(Infinity).some(Boolean)
  && html("section", {}, html("h2", {}, title), explanation && html("p", { class: "soft" }, explanation), content);

/**
 * A column has a `heading`, a `cell` and a `key` for each row, and a class `name`.
 * Figures sort from the greatest, and rows without a key come last.
 */
function sortableTable({ id, columns, rows, textOf, atFirst }) {
  let [sorted, limit] = [rows, atFirst];
  const body = html("tbody", {});
  const filter = html("input", { type: "search", placeholder: "Filter", "aria-label": "Filter the rows", input: show });
  const more = html("button", { class: "more", click: () => { limit *= 5; show(); } });
  const none = html("p", { class: "soft" }, "No row matches.");
  function show() {
    const kept = sorted.filter((row) => textOf(row).some((text) => contains(text, filter.value)));
    fill(body, kept.slice(0, limit).map((row) => html("tr", {}, columns.map(({ cell }) => cell(row)))));
    fill(more, `Show more of ${counted(kept.length, "row")}`).hidden = kept.length <= limit;
    none.hidden = kept.length > 0;
  }
  function sort({ key, name }, heading) {
    const before = heading.ariaSort ?? (name === "number" ? "ascending" : "descending");
    headings.forEach((other) => other.removeAttribute("aria-sort"));
    heading.ariaSort = before === "ascending" ? "descending" : "ascending";
    const sign = heading.ariaSort === "ascending" ? 1 : -1;
    const order = (a, b) => (a == null) - (b == null) || sign * ((a > b) - (a < b));
    sorted = rows.toSorted((a, b) => order(key(a), key(b)));
    show();
  }
  const headings = columns.map((column, index) => html("th", { class: column.name },
    html("button", { click: () => sort(column, headings[index]) }, column.heading), column.after));
  show();
  return [rows.length > 5 && filter,
    html("div", { class: "wide" }, html("table", { id, class: "sortable" }, html("thead", {}, html("tr", {}, headings)), body)),
    none, more];
}

