// The pages of `tare bench --format html`. Nothing here depends on how long anything takes.

import assert from "node:assert/strict";
import test from "node:test";
import { HOSTILE, count, fixture, showsHostileNames, tare, texts, visit, write } from "./session.js";

const bench = (line, ...more) => tare(`bench ${line} --allow-debug --warmup 0 --iterations 1 --time 0`, ...more);
const width = async (locator) => (await locator.boundingBox()).width;
const row = (page, name) => page.locator(".bars tr", { has: page.getByText(name, { exact: true }) });
const time = (score) => ({ time: { unit: "ns/op", score, low: score * 0.99, high: score * 1.01,
  samples: [0.999, 1, 1.001, 1.0005, 0.9995].map((factor) => [score * factor]) } });

function saved(name, kind, results) {
  write(name, JSON.stringify({ format: 1, kind, results }));
  return name;
}

test("passes get bars with intervals, and a table that sorts and filters", () => {
  const result = bench("passes fib --forks 2 --format json");
  write("passes.json", result);
  const rows = JSON.parse(result).results.toSorted((a, b) => b.metrics.time.score - a.metrics.time.score);
  return visit(tare("bench show passes.json --format html"), async (page) => {
    assert.equal(await count(page, ".bars tbody tr:has(.whisker)"), rows.length);
    await page.click('#figures th button:text-is("time")');
    assert.deepEqual(await texts(page, "#figures td:first-child"), rows.map(({ name }) => name));
    await page.fill("input", "regalloc");
    assert.deepEqual(await texts(page, "#figures td:first-child"), ["cranelift.regalloc"]);
  });
});

test("bars are to scale, and functions rank by their sum", () => {
  const results = [["gvn", "f", 3000], ["dce", "f", 500], ["gvn", "g", 1000], ["dce", "g", 1500], ["noop", "g", 9000]]
    .map(([name, of, score]) => ({ name, params: { function: of }, metrics: time(score) }));
  return visit(tare("bench show --format html", saved("sums.json", "passes", results)), async (page) => {
    const [gvn, dce] = await Promise.all(["gvn", "dce"].map((name) => width(row(page, name).locator(".bar"))));
    assert(Math.abs(gvn / dce - 2) < 0.02, `${gvn} against ${dce}`);
    assert.deepEqual(await texts(page, 'section:has-text("costliest") tbody tr'), ["f3.50 µsgvn, 86%", "g2.50 µsdce, 60%"]);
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
  assert(policies.includes("inline never"));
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
  assert.match(await row(page, "dce").textContent(), /±>999%/);
  assert.equal(await count(page, ".band"), 1);
  assert.match(await row(page, "inline").textContent(), /4 ms.*\+25\.0%.*−10\.0%pays/);
  assert.match(await page.textContent(".warning"), /made up/);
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

test("a flame graph is to scale, zooms, and keeps hostile names as text", () => {
  const [markup, formula, escape] = [HOSTILE[0], HOSTILE[1], "\x1b[31m"];
  const stacks = { [`${markup};${formula}`]: 1, [`${markup};${escape}`]: 3 };
  const results = [{ name: markup, metrics: time(1), stack: { samples: 4, stacks } }];
  return visit(tare("bench show --format html", saved("stack.json", "run", results)), async (page) => {
    await showsHostileNames(page, ".flame", [markup, formula, "\\u{1b}[31m"]);
    const share = async () => await width(page.getByText(formula)) / await width(page.locator(".flames"));
    assert(Math.abs(await share() - 0.25) < 0.01);
    await page.getByText(formula).click();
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
