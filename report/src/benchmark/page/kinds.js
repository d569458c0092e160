// The charts of each kind of benchmark.

const metric = (name) => (row) => row.metrics[name];
const time = (row) => row.metrics.time?.score ?? 0;
const paramsText = (row, keep) =>
  Object.entries(row.params).filter(([key]) => keep(key)).map(([key, value]) => `${key}: ${value}`).join(", ");

/** A function that spells the parameters in which `rows` differ. */
function differences(rows) {
  const keys = new Set(rows.flatMap((row) => Object.keys(row.params)));
  const differing = [...keys].filter((key) => rows.some((row) => row.params[key] !== rows[0].params[key]));
  return (row) => paramsText(row, (key) => differing.includes(key));
}

/** A function that tells `rows` apart by their names and parameters. */
function labeller(rows) {
  const differing = differences(rows);
  return (row) => differing(row) ? `${row.name} (${differing(row)})` : row.name;
}

/** A titled chart for each value of the parameters that pass `keep`. */
function grouped(rows, keep, chart) {
  return [...Map.groupBy(rows, (row) => paramsText(row, keep))].map(([title, group]) => {
    const drawn = chart(group);
    return drawn && [title && html("h3", {}, title), drawn];
  });
}

/** The rows of `bench passes` that only weigh the harness, and those for the rest of a compile. */
const CONTROLS = ["noop", "clone"];
const AROUND = [...CONTROLS, "validate", "baseline", "frontend", "prepare", "lower", "cranelift",
  "isel", "segment-addresses", "back-edge-order", "reuse-flags", "regalloc", "frame", "place-blocks", "copy-tails", "align-loops", "encode"];
/** These divide the row `cranelift`, and so count in no sum. */
const isPhase = ({ name }) => name.startsWith("cranelift.");

/** A column for a metric that only some results have. */
const ifCounted = (rows, name, column) => rows.some(metric(name)) ? [column(metric(name))] : [];

/** A row for each key, with the sums of what adds up. A sum has no interval. */
function totals(rows, keyOf) {
    const sums = (parts) => {
    const all = Object.fromEntries(["time", "instructions", "alloc.bytes", "nodes.before"].flatMap((name) => {
      const terms = parts.map(metric(name));
      return terms.every(Boolean) ? [[name, { unit: terms[0].unit, score: sum(terms.map(({ score }) => score)) }]] : [];
    }));
    const nodes = all["nodes.before"]?.score;
    return nodes > 0 && all.time ? { ...all, "time.per_node": { unit: "ns/node", score: all.time.score / nodes } } : all;
  };
  return [...Map.groupBy(rows, keyOf)].map(([name, parts]) =>
    parts.length === 1 ? { ...parts[0], name, parts } : { name, parts, metrics: sums(parts) });
}

function passCharts(rows) {
  const whole = (key) => key !== "function";
    const byPass = (group) => {
    const passes = totals(group, (row) => row.name.split("#")[0]).sort((a, b) => time(b) - time(a));
    const parts = passes.filter((row) => !CONTROLS.includes(row.name) && !isPhase(row));
    const total = totals(parts, () => "total");
    const share = (row) => total.length > 0 && !CONTROLS.includes(row.name) && `${(100 * time(row) / time(total[0])).toFixed(1)}%`;
        // Where `--pass` has chosen rows, a single place may be just one of several.
    const labelOf = (row) => row.parts.length === 1 && !group.some(({ name }) => name === "clone") ? row.parts[0].name : row.name;
    const costs = (heading, rows) => barTable(heading, rows, labelOf,
      barColumn("time", rows, metric("time")), textColumn("share", rows, share),
      ...ifCounted(rows, "instructions", (counts) => barColumn("instructions", rows, counts, "second")),
      barColumn("time for a node", rows, metric("time.per_node"), "second"),
      barColumn("allocated", rows, metric("alloc.bytes"), "third"));
    return [costs("pass", passes.filter((row) => !AROUND.includes(row.name) && !isPhase(row))),
      costs("around the passes", passes.filter(({ name }) => AROUND.includes(name))),
      passes.some(isPhase) && costs("inside Cranelift", passes.filter(isPhase)),
      parts.length > 1 && html("p", { class: "total" }, `Total: ${scoreText(total[0].metrics.time)}.`)];
  };
const byFunction = (group) => {
    const functions = totals(group, (row) => row.params.function);
    const top = functions.sort((a, b) => time(b) - time(a)).slice(0, 20);
    const costliest = (row) => {
      const part = row.parts.reduce((a, b) => time(b) > time(a) ? b : a);
      return `${part.name}, ${(time(part) / (time(row) || 1) * 100).toFixed(0)}%`;
    };
    return functions.length > 1 && barTable(`function (${top.length} of ${number(functions.length)})`, top,
      (row) => row.name, barColumn("time", top, metric("time")),
      barColumn("allocated", top, metric("alloc.bytes"), "third"), textColumn("most in", top, costliest, "soft"));
  };
  const plain = rows.filter((row) => !row.curve);
  const perFunction = plain.filter((row) => row.params.function != null && !CONTROLS.includes(row.name) && !isPhase(row));
  return [
    section("Cost by pass", "Each column of each table has its own scale. A pass's places are added up, and \"All figures\" has each. A sum has no interval.",
      grouped(plain, whole, byPass)),
    section("The costliest functions", "All the steps that were measured, added up.", grouped(perFunction, whole, byFunction)),
    growthSection(rows.filter((row) => row.curve)),
  ];
}

function growthSection(rows) {
  const pointsOf = (row) => row.curve.filter((point) => point.nodes > 0 && point.time > 0);
  const shapeOf = (row) => Object.values(row.params).join(", ");
  const shapes = [...new Set(rows.map(shapeOf))];
  const colour = (row) => `color:${PALETTE[shapes.indexOf(shapeOf(row)) % PALETTE.length]}`;
  const chart = ([name, group]) => {
    const points = group.flatMap(pointsOf);
    const [sizes, times] = [points.map((point) => point.nodes), points.map((point) => point.time)];
    const reach = Math.min(greatest(sizes) / least(sizes), greatest(times) / least(times));
    return html("div", {}, html("h3", {}, name),
      plot(370, 200, logAxis(sizes, number), logAxis(times, (ns) => quantity(ns, "ns")), (x, y) => [
        svg("path", { class: "guide", d: `M${x(least(sizes))} ${y(least(times))}L${x(least(sizes) * reach)} ${y(least(times) * reach)}` }),
        group.map((row) => svg("g", { class: "series", style: colour(row) },
          svg("polyline", { points: pointsOf(row).map((point) => `${x(point.nodes)},${y(point.time)}`).join(" ") }),
          pointsOf(row).map((point) => svg("circle", { cx: x(point.nodes), cy: y(point.time), r: 2 },
            svg("title", {}, `${counted(point.nodes, "node")}: ${quantity(point.time, "ns")}`))))),
      ]),
      html("div", { class: "legend" }, group.map((row) => html("span", { style: colour(row) },
        shapeOf(row), " ", row.metrics.growth && html("b", {}, scoreText(row.metrics.growth))))));
  };
  const charts = [...Map.groupBy(rows.filter((row) => pointsOf(row).length > 0), (row) => row.name)].map(chart);
  return section("Growth", "Time against nodes, both logarithmic, with each shape's exponent. The dashed slope is linear growth.",
    charts.length > 0 && html("div", { class: "multiples" }, charts));
}

const CALL_TERMS = {
  raw: "makes no call: the arithmetic is written in the loop. A call costs what its row takes beyond this one.",
  latency: "makes each round wait for the last one's result, which hides most of a call.",
  throughput: "makes independent calls, so that the call itself shows.",
};

function callCharts(rows) {
  const matrix = (group) => {
    const names = [...new Set(group.map((row) => row.name))];
    // A call that is far slower than most runs off the scale.
    const usual = group.map(time).sort((a, b) => a - b)[Math.floor(group.length * 0.75)];
    const end = Math.min(longestBar(group.map(metric("time"))), 3 * usual || 1);
    const policies = [...Map.groupBy(group, (row) => row.params.inline)];
    return barTable("call", names, (name) => name, policies.flatMap(([policy, ofPolicy], index) => {
      const find = (key) => (name) => ofPolicy.find((row) => row.name === name)?.metrics[key];
      const left = (name) => find("calls.left")(name) && number(find("calls.left")(name).score);
      return [barColumn(policy ? `inline ${policy}` : "time", names, find("time"), ["", "second", "third"][index % 3], end),
        textColumn("calls", names, left, "calls soft")];
    }));
  };
  return section("The call matrix", "The time of one iteration under each inlining policy, and the calls left in the loop's machine code. A bar that fades is off the scale.",
    html("ul", { class: "terms" }, Object.entries(CALL_TERMS).map(([term, meaning]) => html("li", {}, html("b", {}, term), ` ${meaning}`))),
    grouped(rows, (key) => key !== "inline", matrix));
}

/** Whether the runs were measured from start to exit, compiling included. */
const isWhole = data.report.settings.judged === "time.whole";

function runCharts(rows) {

  return section("Run time, compile time and code size", "Each column has its own scale.",
    barTable("program", rows, labeller(rows),
            barColumn(isWhole ? "whole run" : "run", rows, metric(isWhole ? "time.whole" : "time")),
      ...ifCounted(rows, isWhole ? "instructions.whole" : "instructions", (counts) => barColumn("instructions", rows, counts)),
      barColumn("compile", rows, metric("compile.time"), "second"),
      barColumn("code", rows, metric("code.bytes"), "third")));
}

function payoffCharts(rows) {
  const gain = metric(isWhole ? "whole.ratio" : "run.ratio");
  // Colours follow the verdict, which is corrected for the number of rows. A row's own interval is not.
  const tone = (row) => toneOf(row.verdict);
  const scatter = (group) => {
    const control = group.filter((row) => row.name === "control").map(gain)[0];
    const passes = group.filter((row) => row.name !== "control" && time(row) > 0 && gain(row)?.score != null);
    // Wild intervals run off the plot rather than flatten it.
    const scores = [1, ...passes.map((row) => gain(row).score)];
    const room = Math.max(0.02, (greatest(scores) - least(scores)) / 4);
    const ratios = passes.map(gain).flatMap(({ score, low, high }) => [low ?? score, high ?? score])
      .map((ratio) => clamp(ratio, least(scores) - room, greatest(scores) + room));
    const labels = [];
    // A label that would overlap another moves towards the middle, on a thread.
    const label = (x, y, name) => {
      const width = name.length * 6.5;
      const [left, step] = [x + width > 1170 ? x - 8 - width : x + 8, y > 160 ? -12 : 12];
      const overlaps = (other, at) => Math.abs(other.y - at) < 12 && left < other.right && other.left < left + width;
      let at = y - 5;
      while (labels.some((other) => overlaps(other, at))) at += step;
      labels.push({ left, right: left + width, y: at });
      const near = left > x ? left : left + width;
      return [at !== y - 5 && svg("path", { class: "thread", d: `M${x} ${y}L${near} ${at - 3}` }),
        svg("text", { x: near, y: at, "text-anchor": left > x ? "start" : "end" }, name)];
    };
    return passes.length > 0 && plot(1190, 340, logAxis(passes.map(time), (ns) => quantity(ns, "ns")), linearAxis([...scores, ...ratios], change), (x, y) => [
      hasInterval(control)
        && svg("path", { class: "band", d: `M${x(0)} ${y(control.low)}H${x(Infinity)}V${y(control.high)}H${x(0)}z` }),
      svg("path", { class: "guide", d: `M${x(0)} ${y(1)}H${x(Infinity)}` }),
      passes.map((row) => svg("g", { class: `series ${tone(row) || "soft"}` },
        hasInterval(gain(row)) && svg("path", { class: "interval", d: `M${x(time(row))} ${y(gain(row).low)}V${y(gain(row).high)}` }),
        svg("circle", { cx: x(time(row)), cy: y(gain(row).score), r: 3.5 }),
        label(x(time(row)), y(gain(row).score), row.name))),
    ]);
  };
  return section("Cost against payoff",
    "Across, a pass's own time. Up, how much longer the program runs without it. The band is the control's interval: the noise.",
    grouped(rows, () => true, (group) => [html("div", { class: "wide" }, scatter(group)), barTable("pass", group, (row) => row.name,
      barColumn("own time", group, metric("time")),
      ratioColumn(isWhole ? "whole run without it" : "run time without it", group, gain, tone),
      textColumn("code without it", group, (row) => row.metrics["code.ratio"] && change(row.metrics["code.ratio"].score)),
      verdictColumn(group))]));
}
