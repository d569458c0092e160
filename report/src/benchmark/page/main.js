// The page, from top to bottom.

const CHARTS = { passes: passCharts, calls: callCharts, run: runCharts, payoff: payoffCharts, compare: compareCharts };

const { kind, machine, settings, results } = data.report;
document.title = `tare bench ${kind}`;
fill(byId("title"), `bench ${kind}`);
const facts = [machine.cpu, machine.system, machine.version && `tare ${machine.version}`, machine.profile];
fill(byId("machine"), facts.filter((fact) => typeof fact === "string").join(" · "));

const setUp = JSON.stringify({ machine, settings }, null, 2).split("\n");
fill(byId("content"),
  kind === "compare" && sidesText(settings),
  data.notes.map(({ text, is_warning }) => html("p", { class: is_warning ? "warning" : "soft" }, text.replace(/^! /, ""))),
  results.length > 0 && [
    CHARTS[kind](results),
    data.findings.map(([heading, grids]) => section(heading, null, grids.map(gridTable))),
    flameSection(results),
    figuresSection(results, kind === "compare"),
  ],
  html("details", {}, html("summary", {}, "Machine and settings"),
    html("pre", {}, setUp.map((line) => html("div", {}, line)))));
