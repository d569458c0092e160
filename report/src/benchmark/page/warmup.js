// The charts of `bench warmup`: a timeline of each variant's median run, its stalls and its unpaid compiles.

const PARTS = [["compiling", "amber"], ["baseline", "violet"], ["optimized", "green"], ["collector", "teal"], ["runtime", "soft"]];
const duration = (ns) => quantity(ns, "ns");

function warmupCharts(rows) {
  const timed = rows.filter((row) => row.warmup?.slices?.length > 0);
  const [labelOf, longest] = [labeller(rows), greatest(timed.map((row) => row.warmup.wall))];
  return [
    section("Warming up", "Each column has its own scale.", barTable("program", rows, labelOf,
      barColumn("whole run", rows, metric("time.whole")),
      barColumn("warm after", rows, metric("time.to_warm"), "second"),
      barColumn("stalled", rows, metric("stall.time"), "third"),
      barColumn("in unpaid compiles", rows, metric("unpaid.time"), "third"))),
    section("Timeline", "What the program's thread was doing, in the run of median length. Each mark below the shares is a stall for a compile.",
      html("div", { class: "legend" }, PARTS.map(([name, colour]) => html("span", { style: `color:var(--${colour})` }, `■ ${name}`))),
      timed.map((row) => [html("h3", {}, labelOf(row)), html("div", { class: "wide" }, timeline(row.warmup, longest))])),
    timed.map((row, index) => compileLists(row.warmup, timed.length > 1 ? `: ${labelOf(row)}` : "", index)),
  ];
}

/** All timelines end at `end`, so that variants can be compared. */
function timeline({ wall, slices, stalls, warm_at }, end) {
  const ticks = linearAxis([0, end], duration).ticks;
  const across = { share: (time) => time / end, ticks, text: (time) => time === 0 ? "0" : duration(time) };
  const up = { share: (share) => (share + 0.12) / 1.12, ticks: [0, 0.25, 0.5, 0.75, 1], text: (share) => `${share * 100}%` };
  // A short run has too few samples for every slice, so neighbours are merged.
  const each = clamp(Math.ceil(8 * slices.length / (sum(slices.flat()) || 1)), 1, slices.length);
  const columns = [...Map.groupBy(slices, (_, index) => Math.floor(index / each))].map(([index, group]) => ({
    from: wall * index * each / slices.length, to: wall * (index * each + group.length) / slices.length,
    samples: PARTS.map((_, part) => sum(group.map((slice) => slice[part]))),
  }));
  return plot(1190, 260, across, up, (x, y) => [
    columns.map(({ from, to, samples }) => PARTS.map(([name, colour], part) => {
      const [below, own] = [sum(samples.slice(0, part)), samples[part]].map((count) => count / sum(samples));
      return own > 0 && svg("rect", {
        class: `slice ${name}`, fill: `var(--${colour})`, x: x(from), width: x(to) - x(from), y: y(below + own), height: y(below) - y(below + own),
      }, svg("title", {}, `${duration(from)} to ${duration(to)}: ${name}, ${(100 * own).toFixed(0)}%`));
    })),
    stalls.map(({ at, time, code }) => svg("rect", {
      class: "stall", x: x(at), width: Math.max(0.3, x(at + time) - x(at)), y: y(-0.03), height: y(-0.11) - y(-0.03),
    }, svg("title", {}, `${code}: ${duration(time)}, at ${duration(at)}`))),
    warm_at != null && [
      svg("path", { class: "warm", d: `M${x(warm_at)} ${y(1)}V${y(0)}` }),
      svg("text", { class: "warm", x: x(warm_at) + (warm_at > end * 0.8 ? -6 : 6), y: y(0.93), "text-anchor": warm_at > end * 0.8 ? "end" : "start" },
        `warm after ${duration(warm_at)}`),
    ],
  ]);
}

function compileLists({ stalls, unpaid }, suffix, index) {
  const code = { heading: "function", name: "name", key: (row) => row.code, cell: (row) => nameCell(row.code) };
  const times = (heading, key, otherwise = "") =>
    ({ heading, name: "number", key, cell: (row) => html("td", { class: "number" }, key(row) == null ? otherwise : duration(key(row))) });
  const list = (id, rows, ...columns) => rows.length > 0 && sortableTable({
    id: `${id}-${index}`, columns: [code, ...columns], rows: rows.toSorted((a, b) => b.time - a.time), textOf: (row) => [row.code], atFirst: 10,
  });
  return [
    section(`Stalls${suffix}`, `The program waited for a compile ${counted(stalls.length, "time")}.`,
      list("stalls", stalls, times("stall", (row) => row.time), times("at", (row) => row.at))),
    section(`Compiles that never paid${suffix}`, "Their code ran too little to save the time that they took.",
      list("unpaid", unpaid, times("compile", (row) => row.time), times("ran for", (row) => row.ran, "not installed"))),
  ];
}
