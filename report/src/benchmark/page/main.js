// The page, from top to bottom.

const CHARTS = {
  passes: passCharts, calls: callCharts, run: runCharts, payoff: payoffCharts, warmup: warmupCharts,
  compare: compareCharts, trend: trendCharts,
};

const { kind, origin, machine, settings, results } = data.report;
document.title = `tare bench ${kind}`;
fill(byId("title"), `bench ${kind}`);
const facts = [origin?.label, origin?.date, origin?.commit, machine.cpu, machine.system, machine.version && `tare ${machine.version}`, machine.profile];
fill(byId("machine"), facts.filter((fact) => typeof fact === "string").join(" · "));

const setUp = JSON.stringify({ machine, settings }, null, 2).split("\n");
fill(byId("content"),
  kind === "compare" && sidesText(settings),
    data.scope && html("p", { id: "scope" }, `This weighs ${data.scope}.`),
  data.notes.map(({ text, is_warning }) => html("p", { class: is_warning ? "warning" : "soft" }, text.replace(/^! /, ""))),
  results.length > 0 && [
    CHARTS[kind](results),
    data.findings.map(([heading, grids]) => section(heading, null, grids.map(gridTable))),
    flameSection(results),
    figuresSection(results, kind === "compare"),
  ],
  html("details", {}, html("summary", {}, "Machine and settings"),
    html("pre", {}, setUp.map((line) => html("div", {}, line)))));
