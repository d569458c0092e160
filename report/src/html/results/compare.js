// The charts of a comparison: one for each metric, with both sides.

function compareCharts(rows) {
  const MAX_ROWS = 60;
  const isOfProfiles = data.report.settings.compared === "profile";
  const judged = isOfProfiles ? "samples" : "time";
  const tones = { "slower": "bad", "more samples": "bad", "faster": "good", "fewer samples": "good" };
  const chart = (name) => (all) => {
    const ratio = metric(name);
    const tone = (row) => name === judged && Object.hasOwn(tones, row.verdict) ? tones[row.verdict] : "";
    const difference = (row) => (ratio(row).new ?? 0) - (ratio(row).old ?? 0);
    const size = (row) => Math.abs(isOfProfiles ? difference(row) : Math.log(ratio(row).score ?? Infinity));
    const total = isOfProfiles ? all.slice(-1) : [];
    const listed = all.filter((row) => ratio(row) && !total.includes(row) && (name === "time" || difference(row) !== 0));
    const group = listed.length <= MAX_ROWS && !isOfProfiles ? listed
      : listed.toSorted((a, b) => Boolean(tone(b)) - Boolean(tone(a)) || size(b) - size(a)).slice(0, MAX_ROWS);
    const heading = group.length < listed.length ? `the ${MAX_ROWS} greatest changes of ${number(listed.length)}`
      : isOfProfiles ? "function" : "name";
    if (group.length > 0) group.push(...total);
    return barTable(heading, group, isOfProfiles ? (row) => row.name : labeller(all),
      ["old", "new"].map((side) => textColumn(side, group, (row) => sideText(ratio(row), side))),
      isOfProfiles && textColumn("Δ", group, (row) => `${["−", "", "+"][Math.sign(difference(row)) + 1]}${number(Math.abs(difference(row)))}`),
      ratioColumn("change", group, ratio, tone),
      name === judged && textColumn("verdict", group, (row) => row.verdict && span(tone(row) || "soft", row.verdict), "verdict"));
  };
  const names = [...new Set(rows.flatMap((row) => Object.keys(row.metrics)))].filter((name) => name !== "time.per_node");
  const charts = names.sort((a, b) => (b === judged) - (a === judged))
    .map((name) => [name, grouped(rows, (key) => key === "input" || key === "kernel", chart(name))]);
  const same = charts.filter(([, drawn]) => !drawn.some(Boolean)).map(([name]) => name);
  const explanation = (name) => name === "time" ? "Left of the line is faster." : "The rows that changed. Left of the line is less.";
  return [
    charts.map(([name, drawn]) => section(`New against old: ${name}`, explanation(name), drawn)),
    same.length > 0 && html("p", { class: "soft" }, `The same in every row: ${same.join(", ")}.`),
  ];
}

/** Which two were compared. If their pipelines differ, a warning says how. */
function sidesText({ names, old: before, new: after }) {
  const [first, second] = [before, after].map((side) => JSON.stringify(side?.settings?.pipeline));
  return html("p", { id: "sides" }, names && ["Old is ", html("b", {}, names[0]), ", and new is ", html("b", {}, names[1]), ". "],
    first && first === second && "Both ran the same pipeline.");
}

