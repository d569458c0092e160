// The pages of `tare bench --format html`. Nothing here depends on how long anything takes.

import assert from "node:assert/strict";
import test from "node:test";
import { HOSTILE, count, fitsWidth, fixture, showsHostileNames, tare, texts, visit, write } from "./session.js";

const bench = (line, ...more) => tare(`bench ${line} --allow-debug --warmup 0 --iterations 1 --time 0`, ...more);
const width = async (locator) => (await locator.boundingBox()).width;
const row = (page, name) => page.locator(".bars tr", { has: page.getByText(name, { exact: true }) });
const time = (score) => ({ time: { unit: "ns/op", score, low: score * 0.99, high: score * 1.01,
  samples: [0.999, 1, 1.001, 1.0005, 0.9995].map((factor) => [score * factor]) } });

const exact = (unit, score) => ({ unit, score, low: score, high: score, exact: true, samples: Array(5).fill([score]) });

function saved(name, kind, results, settings = {}) {
  write(name, JSON.stringify({ format: 1, kind, settings, results }));
  return name;
}

test("passes get bars with intervals, and a table that sorts and filters", () => {
  const result = bench("passes fib --forks 2 --format json");
  write("passes.json", result);
  const rows = JSON.parse(result).results.toSorted((a, b) => b.metrics.time.score - a.metrics.time.score);
  return visit(tare("bench show passes.json --format html"), async (page) => {
        const passes = new Map();
    for (const pass of rows.map(({ name }) => name.split("#")[0])) passes.set(pass, (passes.get(pass) ?? 0) + 1);
    assert.equal(await count(page, ".bars tbody tr"), passes.size);
    assert.equal(await count(page, ".bars tbody tr:has(.whisker)"), [...passes.values()].filter((places) => places === 1).length);
    assert.match(await page.textContent("#scope"), /whole module, without feedback/);
    assert.match(await page.textContent(".total"), /^Total: /);

    await page.click('#figures th button:text-is("time")');
    assert.deepEqual(await texts(page, "#figures td:first-child"), rows.map(({ name }) => name));
    assert.deepEqual(await texts(page, '#figures th[aria-sort="descending"] button'), ["time"]);
    await page.click('#figures th button:text-is("time")');
    assert.deepEqual(await texts(page, '#figures th[aria-sort="ascending"] button'), ["time"]);
    assert.equal((await texts(page, "#figures td:first-child"))[0], rows.at(-1).name);
    await page.fill("input", "RegAlloc");
    assert.deepEqual(await texts(page, "#figures td:first-child"), ["regalloc"]);
  });
});

test("bars are to scale, and functions rank by their sum", () => {
  const results = [["gvn", "f", 3000], ["dce", "f", 500], ["gvn", "g", 1000], ["dce", "g", 1500], ["noop", "g", 9000]]
    .map(([name, of, score]) => ({ name, params: { function: of }, metrics: { ...time(score), "alloc.bytes": exact("B/op", score / 10) } }));
  return visit(tare("bench show --format html", saved("sums.json", "passes", results)), async (page) => {
    const [gvn, dce] = await Promise.all(["gvn", "dce"].map((name) => width(row(page, name).locator(".bar").first())));
    assert(Math.abs(gvn / dce - 2) < 0.02, `${gvn} against ${dce}`);
    assert.deepEqual(await texts(page, 'section:has-text("costliest") tbody tr'), ["f3.50 µs350 Bgvn, 86%", "g2.50 µs250 Bdce, 60%"]);
    assert.match(await row(page, "gvn").textContent(), /4 µs66\.7%400 B/);
  });
});

test("each shape of a scaling run gets a curve", () => {
  const result = bench("passes --scaling --pass dce --forks 1 --format json");
  write("scaling.json", result);
  return visit(tare("bench show scaling.json --format html"), async (page) => {
    assert(await count(page, "polyline") > 1);
    assert.equal(await count(page, "polyline"), JSON.parse(result).results.filter(({ curve }) => curve).length);
  });
});

test("calls form a matrix of kinds and policies", () => visit(bench("calls --forks 1 --format html"), async (page) => {
  assert.deepEqual((await texts(page, "h3")).sort(), ["kernel: latency", "kernel: throughput"]);
  const policies = (await texts(page, ".bars th")).filter((text) => text.startsWith("inline"));
  assert(policies.includes("inline never") && policies.includes("inline warmed"));
  assert.deepEqual(await texts(page, ".terms b"), ["raw", "latency", "throughput"]);
  assert.equal(await row(page, "virtual").locator(".bar").count(), policies.length);
}));

test("a run has a row for each varied value", () =>
  visit(bench("run --forks 1 --format html --vary inline=never,always", fixture("hostile.wat")), async (page) => {
    assert.match((await texts(page, ".bars td.name")).join(), /inline: never.*inline: always/);
    assert.equal(await count(page, ".bar"), 6);
  }));

test("cost stands against payoff", () => visit(tare("bench show --format html", fixture("payoff.json")), async (page) => {
  const [inline, gvn] = await Promise.all(["inline", "gvn"].map((name) =>
    page.locator(`.series:has-text("${name}") circle`).boundingBox()));
  assert(inline.x > gvn.x && inline.y < gvn.y - 100, "inline costs more and buys more");
  assert.match(await row(page, "dce").textContent(), /−0\.8% to ×>9,999/);
  assert.equal(await count(page, ".band"), 1);
  assert.match(await row(page, "inline").textContent(), /4 ms.*\+25\.0%\+24\.0% to \+26\.0%−10\.0%pays/);
  // Its interval is above 1, and its verdict says that this may be luck.
  assert.equal(await row(page, "gvn").locator(".good").count(), 0);
  assert.deepEqual(await texts(page, ".series.good text"), ["inline"]);
  assert.deepEqual(await texts(page, ".series.bad text"), ["canonicalize"]);
  for (const size of [1280, 400]) {
    await page.setViewportSize({ width: size, height: 800 });
    await fitsWidth(page);
    await page.waitForFunction(() => [...document.querySelectorAll("td.verdict")].every((cell) =>
      cell.getBoundingClientRect().right <= innerWidth && cell.scrollWidth <= cell.clientWidth), null, { timeout: 5000 });
  }
  assert.match(await page.textContent(".warning"), /made up/);
}));

test("a verdict covers no figure, however narrow the window", () => visit(tare("bench show --format html", fixture("payoff.json")), async (page) => {
  for (const width of [1280, 760, 400]) {
    await page.setViewportSize({ width, height: 800 });
    const covered = await page.locator("td.verdict").evaluateAll((verdicts) => verdicts.flatMap((verdict) => {
      const own = verdict.getBoundingClientRect();
      return [...verdict.parentElement.cells].filter((cell) => {
        const { left, right } = cell.getBoundingClientRect();
        return cell !== verdict && Math.min(right, own.right) - Math.max(left, own.left) > 1;
      }).map((cell) => cell.textContent);
    }));
    assert.deepEqual(covered, [], `at ${width}`);
  }
}));

test("a comparison shows what got slower, faster, added and removed", () => {
  const file = (name, scores) => saved(name, "passes",
    Object.entries(scores).map(([pass, score]) => ({ name: pass, metrics: time(score) })));
  const files = [file("old.json", { a: 100, b: 100, gone: 5 }), file("new.json", { a: 150, b: 50, fresh: 5 })];
  return visit(tare("bench compare --format html", ...files), async (page) => {
    assert.match(await row(page, "a").textContent(), /100 ns150 ns\+50\.0%.*slower/);
    assert.match(await row(page, "b").textContent(), /−50\.0%.*faster/);
    assert.match(await row(page, "gone").textContent(), /removed/);
    assert.match(await row(page, "fresh").textContent(), /added/);
  });
});

test("a comparison names its files, has both sides of every metric, and says how the pipelines differ", () => {
  const file = (name, pipeline, count) => saved(name, "passes",
    [{ name: "a", metrics: { ...time(100), "alloc.count": exact("allocs/op", count), "nodes.after": exact("nodes", 77) } }], { pipeline });
  const files = [file("before.json", "gvn,licm,schedule", 1200), file("after.json", "gvn,dce,schedule", 1201)];
  return visit(tare("bench compare --format html", ...files), async (page) => {
    assert.deepEqual(await texts(page, "#sides b"), files);
    assert.match(await page.textContent(".warning"), /adds dce; drops licm/);
    assert.deepEqual(await texts(page, 'section:has(h2:has-text("alloc.count")) tbody tr'), ["a1,2001,201+0.1%"]);
    const [headings, cells] = await Promise.all(["th", "td"].map((tag) => texts(page, `#figures ${tag}`)));
    const under = (heading) => cells[headings.indexOf(heading)];
    assert.deepEqual(["nodes.after, old", "nodes.after, new", "alloc.count, new", "time, old"].map(under), ["77", "77", "1,201", "100 ns"]);
  });
});

test("a comparison lists a noisy metric only where it changed by more than noise", () => {
  const file = (name, compiles) => saved(name, "run", Object.entries(compiles).map(([program, score]) =>
    ({ name: program, metrics: { ...time(100), "compile.time": time(score).time, "stack.time": time(100 + score / 1e4).time } })));
  const files = [file("a.json", { steady: 1000, slower: 1000 }), file("b.json", { steady: 1001, slower: 2000 })];
  return visit(tare("bench compare --format html", ...files), async (page) => {
    assert.deepEqual(await texts(page, 'section:has(h2:has-text("compile.time")) td.name'), ["slower"]);
    assert.equal(await count(page, 'h2:has-text("stack.time")'), 0);
    assert.match(await page.textContent("main"), /No row shows a change beyond noise in: stack\.time/);
  });
});

test("payoffs compare as slower if the program is, however quick the pass became", () => {
  const file = (name, own, run) => saved(name, "payoff", [{ name: "gvn", metrics: { ...time(own), "run.with": time(run).time } }]);
  return visit(tare("bench compare --format html", file("a.json", 100, 100), file("b.json", 50, 400)), async (page) => {
    assert.match((await texts(page, "h2"))[0], /run\.with/);
    assert.deepEqual(await texts(page, "td.verdict .bad"), ["slower"]);
    assert.equal(await count(page, ".good"), 0);
  });
});

test("a page has the answers of --vary and of payoff --by function", () => {
  const ratio = { unit: "ratio", score: 1.5, low: 1.4, high: 1.6 };
  const results = [
    { name: "gvn", params: { inline: "always" }, metrics: time(1), functions: [{ name: "<b>hot", with: 1000, without: 4000 }] },
    { name: "gvn", params: { inline: "never" }, metrics: { ...time(1), "vary.ratio": ratio }, vary_verdict: "slower" },
  ];
  return visit(tare("bench show --format html", saved("varied.json", "payoff", results)), async (page) => {
    const cells = (heading) => texts(page, `section:has(h2:has-text("${heading}")) td`);
    assert.deepEqual(await cells("varied value"), ["gvn", "never", "1.500", "1.400 to 1.600", "slower"]);
    assert.deepEqual(await texts(page, ".grid .bad"), ["slower"]);
    assert.deepEqual(await cells("helped and hurt"), ["gvn", "<b>hot", "1,000", "4,000", "3,000"]);
  });
});

test("two profiles are compared by function, the greatest change first", () => {
  const file = (name, calls) => (write(name, JSON.stringify({ format: 1, kind: "profile", calls })), name);
  const files = [file("one.json", { f: 10, g: 500, h: 3 }), file("two.json", { f: 40, g: 400, h: 3 })];
  return visit(tare("bench compare --format html", ...files), async (page) =>
    assert.deepEqual(await texts(page, ".bars tbody tr"), ["g500400−100−20.0%", "f1040+30+300.0%", "total513443−70−13.6%"]));
});

test("a flame graph can be searched, gives self time, and works by keyboard", () => {
  const stacks = { "main": 1, "main;parse": 2, "main;parse;Lex;lex": 4, "main;emit": 3 };
  const results = [{ name: "p", metrics: time(1), stack: { samples: 10, stacks } }];
  return visit(tare("bench show --format html", saved("keys.json", "run", results)), async (page) => {
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
      return page.textContent(".flame-status");
    };
    await page.focus(".flames");
    assert.equal(await press("ArrowDown", "ArrowDown"), "parse: 6 samples, 60.0%; self 2 samples, 20.0%");
    assert.match(await press("ArrowRight", "Enter"), /^emit/);
    assert.deepEqual(await texts(page, ".flame"), ["all", "main", "emit"]);
    assert.match(await press("ArrowUp"), /^main/);
    await press("Escape", "/", "L", "E", "X");
    assert.deepEqual(await texts(page, ".flame.match"), ["Lex", "lex"]);
    assert.equal(await page.textContent(".matched"), "matches 4 samples, 40.0%");
    assert.match(await press("Enter", "ArrowUp"), /^parse/);
  });
});

test("after a click, the status line has that frame's figures, whatever moves under the pointer", () => {
  const stacks = { [`main;${Array(70).fill("deep").join(";")}`]: 6, "main;a;b;c;leaf": 4 };
  const results = [{ name: "p", metrics: time(1), stack: { samples: 10, stacks } }];
  return visit(tare("bench show --format html", saved("click.json", "run", results)), async (page) => {
    const status = async () => (await page.waitForTimeout(300), page.textContent(".flame-status"));
    const frame = page.getByText("c", { exact: true });
    await frame.click();
    assert.match(await status(), /^c: 4 samples/);
    await page.keyboard.press("Escape");
    assert.match(await status(), /^all: 10 samples/);
    await page.getByText("leaf", { exact: true }).hover();
    assert.match(await status(), /^leaf: 4 samples/);
  });
});

test("a flame graph is to scale, zooms, and keeps hostile names as text", () => {
  const [markup, formula, escape] = [HOSTILE[0], HOSTILE[1], "\x1b[31m"];
  const stacks = { [`${markup};${formula}`]: 1, [`${markup};${escape}`]: 3 };
  const results = [{ name: markup, metrics: time(1), stack: { samples: 4, stacks } }];
  return visit(tare("bench show --format html", saved("stack.json", "run", results)), async (page) => {
    await showsHostileNames(page, ".flame", [markup, formula, "\\u{1b}[31m"]);
    const share = async () => await width(page.getByText(formula, { exact: true })) / await width(page.locator(".flames"));
    assert(Math.abs(await share() - 0.25) < 0.01);
    await page.getByText(formula, { exact: true }).click();
    assert(await share() > 0.99);
  });
});

test("hostile function names stay text in charts and tables", () =>
  visit(bench("passes --by function --pass gvn --forks 1 --format html", fixture("hostile.wat")), async (page) => {
    await showsHostileNames(page, ".bars td.name");
    await showsHostileNames(page, "#figures td");
  }));

test("an empty result says so", () => visit(tare("bench show --format html", saved("empty.json", "calls", [])),
  async (page) => assert.match(await page.textContent("main"), /no results/)));

test("a timeline shows when a run got warm, and finds its longest stall", () => {
  const slices = Array.from({ length: 100 }, (_, index) => index < 25 ? [5, 5, 0, 0, 0] : [0, 0, 10, 0, 0]);
  const stalls = HOSTILE.map((code, index) => ({ code, at: 1e6 * (index + 1), time: 1e5 * [1, 9, 2][index] }));
  const warmup = { wall: 1e8, loading: 0, slices, warm_at: 2.5e7, stalls, unpaid: [{ code: "wasted", time: 3e6, ran: null }] };
  const results = [{ name: "app.wasm", metrics: { "time.whole": time(1e8).time }, warmup }];
  return visit(tare("bench show --format html", saved("warmup.json", "warmup", results)), async (page) => {
    const [first, last, warm] = await Promise.all(
      [page.locator(".slice").first(), page.locator(".slice.optimized").last(), page.locator("path.warm")].map((it) => it.boundingBox()));
    assert(Math.abs((warm.x - first.x) / (last.x + last.width - first.x) - 0.25) < 0.01, "warm after a quarter");
    assert.equal(await count(page, ".stall"), 3);
    assert.deepEqual(await texts(page, "#stalls-0 tbody tr:first-child td"), ["=1+1", "900 µs", "2 ms"]);
    await showsHostileNames(page, "#stalls-0 td");
    assert.deepEqual(await texts(page, "#unpaid-0 td"), ["wasted", "3 ms", "not installed"]);
    await fitsWidth(page);
  });
});

test("a real warm-up has a timeline for each varied value", () =>
  visit(bench("warmup fib 30 --forks 1 --vary tier=lazy,adaptive --format html"), async (page) => {
    assert.equal(await count(page, ".plot:has(.slice)"), 2);
  }));

test("a trend leads to the result in which a pass stepped up", () => {
  const files = [1000, 1000, 2000, 2000].map((score, index) => {
    const results = [{ name: "dce", metrics: time(500) }, { name: "gvn", metrics: time(score) }];
    const origin = { date: `2026-01-0${index + 1}T00:00:00Z`, label: index === 2 ? "</script><b>" : `v${index}` };
    write(`${index}.json`, JSON.stringify({ format: 2, kind: "passes", origin, results }));
    return `${index}.json`;
  });
  return visit(tare("bench compare --format html", ...files), async (page) => {
    assert.deepEqual(await texts(page, ".multiples h3"), ["total slower", "gvn slower", "dce no change"]);
    const gvn = page.locator('.multiples > div:has-text("gvn")');
    assert.equal(await gvn.locator(".step.rose title").textContent(), "</script><b>: 2 µs");
    assert.deepEqual(await gvn.locator(".series text").allTextContents(), ["▲ +100.0%"]);
    await fitsWidth(page);
  });
});
