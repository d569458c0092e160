// The charts of a comparison: one for each metric, with both sides.

function compareCharts(rows) {
  const MAX_ROWS = 60;
  const isOfProfiles = data.report.settings.compared === "profile";
  const { judged } = data.report.settings;
  const hasChanged = (ratio) => ratio.change === "rose" || ratio.change === "fell";
  const chart = (name) => (all) => {
    const ratio = metric(name);
    const tone = (row) => name === judged ? toneOf(row.verdict) : "";
    const difference = (row) => (ratio(row).new ?? 0) - (ratio(row).old ?? 0);
    const size = (row) => Math.abs(isOfProfiles ? difference(row) : Math.log(ratio(row).score ?? Infinity));
        const total = isOfProfiles ? all.slice(-1) : [];
    const isListed = (row) => name === judged ? !isOfProfiles || difference(row) !== 0 : hasChanged(ratio(row));
    const listed = all.filter((row) => ratio(row) && !total.includes(row) && isListed(row));
    const group = listed.length <= MAX_ROWS && !isOfProfiles ? listed
      : listed.toSorted((a, b) => Boolean(tone(b)) - Boolean(tone(a)) || size(b) - size(a)).slice(0, MAX_ROWS);
    const heading = group.length < listed.length ? `the ${MAX_ROWS} greatest differences of ${number(listed.length)}`
      : isOfProfiles ? "function" : "name";
    if (group.length > 0) group.push(...total);
    return barTable(heading, group, isOfProfiles ? (row) => row.name : labeller(all),
      ["old", "new"].map((side) => textColumn(side, group, (row) => sideText(ratio(row), side))),
      isOfProfiles && textColumn("Δ", group, (row) => `${["−", "", "+"][Math.sign(difference(row)) + 1]}${number(Math.abs(difference(row)))}`),
      ratioColumn("change", group, ratio, tone),
      name === judged && verdictColumn(group));
  };
  const names = [...new Set(rows.flatMap((row) => Object.keys(row.metrics)))].filter((name) => name !== "time.per_node");
    const isTotal = (row) => !isOfProfiles && /^total'*$/.test(row.name) && Object.keys(row.params).length === 0;
  rows = rows.toSorted((a, b) => isTotal(b) - isTotal(a));
  const charts = names.sort((a, b) => (b === judged) - (a === judged))
    .map((name) => [name, grouped(rows, (key) => key === "input" || key === "kernel", chart(name))]);
  const same = charts.filter(([, drawn]) => !drawn.some(Boolean)).map(([name]) => name);
  const explanation = (name) => name !== judged ? "The rows that changed by more than noise. Left of the line is less."
    : `Left of the line is ${isOfProfiles ? "fewer" : "faster"}. The verdict says whether a difference is more than noise.`;
  return [
    charts.map(([name, drawn]) => section(`New against old: ${name}`, explanation(name), drawn)),
    same.length > 0 && html("p", { class: "soft" }, `No row shows a change beyond noise in: ${same.join(", ")}.`),
  ];
}

/** Which two were compared. If their pipelines differ, a warning says how. */
function sidesText({ names, old: before, new: after }) {
  const [first, second] = [before, after].map((side) => JSON.stringify(side?.settings?.pipeline));
  return html("p", { id: "sides" }, names && ["Old is ", html("b", {}, names[0]), ", and new is ", html("b", {}, names[1]), ". "],
    first && first === second && "Both ran the same pipeline.");
}

