// The page, from top to bottom.

const CHARTS = { passes: passCharts, calls: callCharts, run: runCharts, payoff: payoffCharts, compare: compareCharts };

const { kind, machine, settings, warnings = [], results } = data.report;
document.title = `tare bench ${kind}`;
fill(byId("title"), `bench ${kind}`);
const facts = [machine.cpu, machine.system, machine.version && `tare ${machine.version}`, machine.profile];
fill(byId("machine"), facts.filter((fact) => typeof fact === "string").join(" · "));

const setUp = JSON.stringify({ machine, settings }, null, 2).split("\n");
fill(byId("content"),
  kind === "compare" && sidesText(settings),
  warnings.map((warning) => html("p", { class: "warning" }, `Warning: ${warning}.`)),
  data.notes.map((note) => html("p", { class: note.startsWith("!") ? "warning" : "soft" }, note.replace(/^! /, ""))),
  results.length === 0 ? html("p", {}, "There are no results.")
    : [CHARTS[kind](results), flameSection(results), figuresSection(results, kind === "compare")],
  html("details", {}, html("summary", {}, "Machine and settings"),
    html("pre", {}, setUp.map((line) => html("div", {}, line)))));
