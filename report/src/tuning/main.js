// The page of a search: its report, a plot of its trials, and their table.

document.title = "tare tune";
fill(byId("title"), `tune --for ${data.aim}`);

const trials = data.trials.map((trial, index) => ({ ...trial, isFront: data.front.includes(index) }));
const start = trials.find((trial) => trial.is_start) ?? trials[0];
const nameOf = (trial) => [trial.is_start && "start", trial.is_best && "best"].filter(Boolean).join(" and ");
const ratio = (trial, cost) => trial[cost] / start[cost];

function scatter() {
  // A trial that is far worse would squeeze all the others into a corner, so it is drawn on the edge.
  const shown = trials.filter((trial) => trial.isFront || nameOf(trial) || Math.max(ratio(trial, "compile"), ratio(trial, "run")) < 2);
  const axis = (cost) => linearAxis(shown.map((trial) => ratio(trial, cost)), change);
  return plot(860, 420, axis("compile"), axis("run"), (x, y) => {
    const place = (trial) => [x(ratio(trial, "compile")), y(ratio(trial, "run"))];
    const inFront = trials.toSorted((a, b) => Boolean(nameOf(a)) - Boolean(nameOf(b)) || a.isFront - b.isFront);
    return [
      svg("polyline", { points: trials.filter((trial) => trial.isFront).map(place).join(" ") }),
      inFront.map((trial) => {
        const [cx, cy] = place(trial);
        const kind = [trial.isFront && "front", nameOf(trial) && "named"].filter(Boolean).join(" ");
        return [
          svg("circle", { class: kind, cx, cy, r: kind ? 5 : 3 }, svg("title", {}, trial.options)),
          nameOf(trial) && svg("text", { class: "named", x: cx, y: cy - 9, "text-anchor": "middle" }, nameOf(trial)),
        ];
      }),
    ];
  });
}

const costColumn = (heading, cost, unit) => ({
  heading, name: "number", key: (trial) => trial[cost],
  cell: (trial) => html("td", { class: "number", title: quantity(trial[cost], unit) }, change(ratio(trial, cost))),
});
const noteOf = (trial) => [nameOf(trial), trial.isFront && "best trade-off"].filter(Boolean).join(", ");
const measure = data.unit === "ns" ? "time" : "instructions";

fill(byId("content"),
  section("The result", null, html("div", { class: "report" }, data.report.map((line) => html("div", {}, line)))),
  start && section("Compile against run",
    `Each point is a trial: across is the ${measure} of its compile, and up that of its run, as changes from the start. No trial beats a blue one in both.`,
    html("div", { class: "trials" }, scatter())),
  start && section("The trials", "Each cost is a change from the start.", sortableTable({
    id: "trials", rows: trials.toSorted((a, b) => a.aim - b.aim), atFirst: 30, textOf: (trial) => [trial.options, noteOf(trial)],
    columns: [
      { heading: "options", name: "options", key: (trial) => trial.options, cell: (trial) => html("td", { class: "options" }, trial.options) },
      costColumn(`aim: ${data.aim}`, "aim", data.aim === "size" ? "B" : data.unit),
      costColumn("compile", "compile", data.unit),
      costColumn("run", "run", data.unit),
      { heading: "", name: "", key: noteOf, cell: (trial) => html("td", { class: "soft" }, noteOf(trial)) },
    ],
  })));
