// The charts of a trend: a small one for each row, over all the results, with its steps marked.

function trendCharts(rows) {
  const MAX_CHARTS = 120;
  const { judged, results = [] } = data.report.settings;
  const nameOf = (number) => results[number - 1]?.origin?.label ?? results[number - 1]?.file ?? `result ${number}`;
  const isStep = (figure) => figure?.change === "rose" || figure?.change === "fell";
  const withoutResult = ({ name, params: { result, ...params } }) => ({ name, params });
  const labelOf = labeller(rows.map(withoutResult));
  const series = [...Map.groupBy(rows, (row) => labelOf(withoutResult(row)))];
  const chart = (name) => ([label, group]) => {
    const points = group.filter(metric(name)).map((row) => ({ number: Number(row.params.result), ...row.metrics[name] }));
    const most = greatest(points.map(({ score }) => score)) || 1;
    const stride = Math.ceil(results.length / 12);
    const across = { share: (number) => (number - 0.5) / results.length, ticks: results.map((_, index) => 1 + index * stride), text: String };
    const up = { share: (value) => value / most / 1.15, ticks: [0, most / 2, most], text: (value) => quantity(value, points[0].unit) };
    return html("div", {}, html("h3", {}, label, " ", name === judged && verdictText(group.at(-1).verdict)),
      plot(370, 130, across, up, (x, y) => svg("g", { class: "series", style: "color:var(--blue)" },
        svg("polyline", { points: points.map((point) => `${x(point.number)},${y(point.score)}`).join(" ") }),
        points.map((point, index) => {
          const step = isStep(point) && index > 0 && `${point.change === "rose" ? "▲" : "▼"} ${change(point.score / points[index - 1].score)}`;
          return [
            svg("circle", { class: step ? `step ${point.change}` : null, cx: x(point.number), cy: y(point.score), r: step ? 4 : 2 },
              svg("title", {}, `${nameOf(point.number)}: ${scoreText(point)}`)),
            step && svg("text", { x: x(point.number), y: y(point.score) - 7, "text-anchor": "middle" }, step),
          ];
        }))));
  };
  const names = new Set([judged, ...rows.flatMap((row) => Object.keys(row.metrics))].filter((name) => name !== "time.per_node"));
  const ofMetric = (name) => {
    const hasStep = ([, group]) => group.some((row) => isStep(row.metrics[name]));
    const isTotal = ([, group]) => /^total'*$/.test(group[0].name);
    const shown = series.filter((one) => one[1].some(metric(name)) && (name === judged || hasStep(one)))
      .sort((a, b) => isTotal(b) - isTotal(a) || hasStep(b) - hasStep(a));
    const explanation = `${name === judged ? "Those with a step come first." : "Only the rows with a step."}${
      shown.length > MAX_CHARTS ? ` These are ${MAX_CHARTS} of ${number(shown.length)}.` : ""}`;
    return section(`Trend: ${name}`, explanation,
      shown.length > 0 && html("div", { class: "multiples" }, shown.slice(0, MAX_CHARTS).map(chart(name))));
  };
  const numbered = results.map((result, index) => ({ number: String(index + 1), file: result.file, ...result.origin }));
  return [
    section("The results", null, barTable("result", numbered, (row) => row.number,
      ["label", "date", "commit", "file"].map((field) => textColumn(field, numbered, (row) => row[field], "soft")))),
    [...names].map(ofMetric),
  ];
}
