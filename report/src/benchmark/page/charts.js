// The kinds of chart: tables of bars, and plots with two axes.

const PALETTE = ["blue", "amber", "green", "violet", "red", "teal", "soft"].map((name) => `var(--${name})`);
const hasInterval = (metric) => metric?.low != null && metric.high != null && !metric.exact;

/** A ratio to zero is infinite, which JSON spells `null`. */
const scoreText = ({ score, unit }) => score == null ? "from 0" : unit === "ratio" && score >= 1e4 ? ">9,999" : quantity(score, unit);

/** In a comparison, whether the row was added or removed. */
const onlySide = (metric) => (metric.old == null) !== (metric.new == null);

/** A ratio as a change: 1.25 is +25.0%. No change is ever rounded to none. */
function change(ratio) {
  if (ratio == null) return "from 0";
  const [sign, size] = [ratio < 1 ? "−" : "+", Math.abs(ratio - 1) * 100];
  if (size >= 1000) return ratio < 1e4 ? `×${number(ratio)}` : "×>9,999";
  return size === 0 ? "0%" : `${sign}${size < 0.05 ? "<0.1" : size.toFixed(1)}%`;
}

/** A ratio's interval is lopsided, so it is given by its ends, which `text` spells. */
function marginText(metric, text) {
  if (!hasInterval(metric)) return "";
  if (metric.unit === "ratio") return [metric.low, metric.high].map((score) => text({ unit: "ratio", score })).join(" to ");
  const half = Math.max(metric.high - metric.score, metric.score - metric.low);
  const spread = (share) => share < 9.99 ? `±${(share * 100).toFixed(1)}%` : "±>999%";
  // Near zero, a percentage says nothing.
  if (metric.unit === "exponent" || !(metric.low > 0)) return `±${quantity(half, metric.unit)}`;
  return spread(half / metric.score);
}

const marginClass = ({ unit }) => unit === "ratio" ? "margin ends" : "margin";

/** `withMargin` keeps room for one, so that a column's scores line up. */
function figureCell(metric, withMargin, text = scoreText) {
  const title = hasInterval(metric)
    ? `${quantity(metric.low, metric.unit)} to ${quantity(metric.high, metric.unit)}` : null;
  return html("td", { class: "number", title }, metric && [text(metric), withMargin && span(marginClass(metric), marginText(metric, text))]);
}

/** A bar from `origin` to the score, with the interval over it. `share` places a value. */
function track(metric, share, origin, tone) {
  const between = (name, ...ends) => {
    const [left, right] = ends.map(share).sort((a, b) => a - b);
    const cut = `${left < 0 ? " cut-left" : ""}${right > 1 ? " cut-right" : ""}`;
    return html("div", { class: name + cut, style: `left:${percent(left)};right:${percent(1 - right)}` });
  };
  return html("td", {}, metric && html("div", { class: `track ${tone}` },
    origin !== 0 && html("div", { class: "unity", style: `left:${percent(share(origin))}` }),
    between("bar", origin, metric.score ?? Infinity),
    hasInterval(metric) && between("whisker", metric.low, metric.high)));
}

/** A column of bars from zero. `metricOf` takes a row. */
function barColumn(heading, rows, metricOf, tone = "", end = longestBar(rows.map(metricOf))) {
  return rows.some(metricOf) && {
    heading, span: 2,
    cells: (row) => [
      figureCell(metricOf(row), rows.map(metricOf).some(hasInterval)),
      track(metricOf(row), (value) => value / end, 0, tone),
    ],
  };
}

/** One wild interval does not get to squash every bar. */
function longestBar(metrics) {
  const known = metrics.filter(Boolean);
  return Math.min(greatest(known.map(({ score, high }) => high ?? score)), 1.25 * greatest(known.map(({ score }) => score))) || 1;
}

const changeText = (metric) => onlySide(metric) ? "" : change(metric.score);

/** A column of ratios, on a logarithmic scale with 1 in the middle. */
function ratioColumn(heading, rows, metricOf, tone) {
  const scores = rows.map((row) => metricOf(row)?.score).filter((score) => score > 0);
  const reach = 1.4 * Math.max(0.05, greatest(scores.map((score) => Math.abs(Math.log(score)))));
  const share = (ratio) => 0.5 + Math.log(Math.max(ratio, 1e-9)) / reach / 2;
  return rows.some(metricOf) && {
    heading, span: 2,
    cells: (row) => [
      figureCell(metricOf(row), rows.map(metricOf).some(hasInterval), changeText),
      track(metricOf(row) && !onlySide(metricOf(row)) && metricOf(row), share, 1, `ratio ${tone(row)}`),
    ],
  };
}

function textColumn(heading, rows, textOf, name = "number") {
  return rows.some(textOf) && { heading, name, span: 1, cells: (row) => html("td", { class: name }, textOf(row)) };
}

const toneOf = (verdict) => Object.hasOwn(data.tones, verdict) ? data.tones[verdict] : "";
const verdictText = (verdict) => verdict && span(toneOf(verdict) || "soft", verdict);
const verdictColumn = (rows) => textColumn("verdict", rows, (row) => verdictText(row.verdict), "verdict");

const nameCell = (text) => html("td", { class: "name", title: text }, html("div", {}, text));

function barTable(heading, rows, labelOf, ...columns) {
  columns = columns.flat().filter(Boolean);
  return rows.length > 0 && html("div", { class: "wide" }, html("table", { class: "bars" },
    html("thead", {}, html("tr", {}, html("th", {}, heading),
      columns.map((column) => html("th", { colspan: column.span, class: column.name }, column.heading)))),
    html("tbody", {}, rows.map((row) =>
      html("tr", {}, nameCell(labelOf(row)), columns.map((column) => column.cells(row)))))));
}

/** An axis that holds `values`. `share` places a value on it, from 0 to 1. */
function logAxis(values, text) {
  const [low, high] = [Math.log10(least(values)) - 0.1, Math.log10(greatest(values)) + 0.1];
  const ticks = [];
  for (let power = Math.floor(low); power <= high; power++) {
    ticks.push(...(high - low < 2.2 ? [1, 2, 5] : [1]).map((digit) => digit * 10 ** power));
  }
  return { share: (value) => (Math.log10(value) - low) / (high - low), ticks, text };
}

function linearAxis(values, text) {
  const room = Math.max(greatest(values) - least(values), 0.02) * 0.08;
  const [low, high] = [least(values) - room, greatest(values) + room];
  const power = 10 ** Math.floor(Math.log10((high - low) / 5));
  const step = [1, 2, 5, 10].map((digit) => digit * power).find((size) => (high - low) / size < 8);
  const ticks = Array.from({ length: 10 }, (_, index) => Number(((Math.floor(low / step) + index) * step).toPrecision(9)));
  return { share: (value) => (value - low) / (high - low), ticks, text };
}

/** `draw` gets the two functions that turn values into coordinates. */
function plot(width, height, across, up, draw) {
  const [left, bottom] = [56, height - 22];
  const x = (value) => left + clamp(across.share(value), 0, 1) * (width - left - 6);
  const y = (value) => bottom - clamp(up.share(value), 0, 1) * (bottom - 6);
  const inside = ({ ticks, share }) => ticks.filter((tick) => share(tick) >= 0 && share(tick) <= 1);
  return svg("svg", { class: "plot", viewBox: `0 0 ${width} ${height}`, role: "img" },
    inside(across).map((tick) => [
      svg("path", { class: "grid", d: `M${x(tick)} 6V${bottom}` }),
      svg("text", { x: x(tick), y: height - 7, "text-anchor": "middle" }, across.text(tick)),
    ]),
    inside(up).map((tick) => [
      svg("path", { class: "grid", d: `M${left} ${y(tick)}H${width - 6}` }),
      svg("text", { x: left - 6, y: y(tick) + 4, "text-anchor": "end" }, up.text(tick)),
    ]),
    draw(x, y));
}

