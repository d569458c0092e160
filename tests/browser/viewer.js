// The page of `tare compile --emit html`.

import assert from "node:assert/strict";
import { resolve } from "node:path";
import test from "node:test";
import { HOSTILE, count, fitsWidth, fixture, read, showsHostileNames, tare, texts, visit, write } from "./session.js";

write("small.tare", `fn square(x: i64) -> i64 {
    x * x
}

fn total(n: i64, k: i64) -> i64 {
    let mut sum = 0;
    for i in 0..n {
        sum += square(i) ^ (k + 5) ^ (k + 5) * 8;
    }
    sum
}

fn main() {
    println!("{}", total(black_box(9), black_box(2)));
}
`);
const small = (options = "--function total") =>
  tare(`compile small.tare --emit html --passes inline,simplify-cfg,canonicalize,gvn ${options}`.trim());
/** What Cranelift's optimizer rewrites has no position of its own. */
const EXACT = "--function total --backend-opt none";
const step = (page, name) => page.click(`[data-stage="${name}"]`);
const current = (page) => page.getAttribute('.stage[aria-current="true"]', "data-stage");
const line = (page, pane, text) => page.locator(`#${pane} .line`, { hasText: text }).first();

test("keys step through every pass and stop at both ends", () => visit(small(), async (page) => {
  const seen = [];
  await page.keyboard.press("ArrowLeft");
  for (let index = 0; index < 8; index++) {
    seen.push(await current(page));
    await page.keyboard.press("ArrowRight");
  }
  assert.deepEqual(seen,
    ["frontend", "inline", "simplify-cfg", "canonicalize", "gvn", "schedule", "machine code", "machine code"]);
  await page.reload();
  assert.equal(await current(page), "machine code");
}));

test("what a pass added, changed, moved and removed is marked", () => visit(small(), async (page) => {
  const marked = async (pane, mark) => (await texts(page, `#${pane} .line.${mark}`)).join("\n");
  await step(page, "inline");
  assert.match(await marked("ir", "removed"), /call \$square/);
  assert.match(await marked("ir", "added"), /mul/);
  assert.match(await marked("graph", "added"), /mul/);
  await step(page, "canonicalize");
  assert.match(await marked("ir", "changed"), /shl/);
  await step(page, "gvn");
  assert.match(await marked("ir", "removed"), /add/);
  assert.equal(await marked("ir", "added"), "");
  assert.equal(await marked("graph", "removed"), "");
  await page.keyboard.press("b");
  assert.match(await marked("graph", "removed"), /add/);
  await page.keyboard.press("n");
  assert.equal(await count(page, "#ir .selected:is(.removed, .changed)"), 1);
  await step(page, "schedule");
  assert.match(await marked("ir", "moved"), /shl/);
}));

test("a source line lights up its nodes, CLIF and assembly, through inlining", () => visit(small(EXACT), async (page) => {
  await step(page, "machine code");
  await line(page, "source", "x * x").click();
  assert.match((await texts(page, "#ir .linked")).join(), /mul/);
  assert.match((await texts(page, "#clif .linked")).join(), /imul/);
  assert.match((await texts(page, "#assembly .linked")).join(), /imul/);
  assert.doesNotMatch((await texts(page, "#assembly .linked")).join(), /xor/);
  await page.keyboard.press("Escape");
  assert.equal(await count(page, ".linked"), 0);
  await line(page, "assembly", "imul").click();
  assert.match(await page.textContent("#source .selected"), /x \* x/);
  assert.equal(await page.textContent("#source .hit"), "*");
  assert.match(await page.textContent("#source .caller"), /square\(i\)/);
}));

test("the machine IR can be followed from selection to its registers", () => visit(small(), async (page) => {
  await step(page, "machine code");
  await line(page, "source", "x * x").click();
  const linked = async () => (await texts(page, "#clif .linked")).join();
  assert.match(await linked(), /v\d+ = imul/);
  await page.selectOption("#listings", "regalloc");
  assert.match(await linked(), /v\d+:r\w+ = imul/);
  await page.reload();
  assert.equal(await page.inputValue("#listings"), "regalloc");
  await page.selectOption("#listings", "CLIF");
  await line(page, "source", "x * x").click();
  assert.match(await linked(), /= imul\S* v\d+, v\d+/);
}));

test("the inlining tree gives reasons and leads to the inlined nodes", () => visit(small(), async (page) => {
  tare("compile small.tare --function total --log-compilation log.jsonl");
  const reason = read("log.jsonl")
    .split("\n").filter(Boolean).map((event) => JSON.parse(event)).find(({ callee }) => callee === "square").reason;
  assert.deepEqual(await texts(page, "#calls .why"), [`inlined: ${reason}`]);
  await step(page, "gvn");
  await page.click("#calls .note");
  await line(page, "ir", "mul").and(page.locator(".linked")).locator(".op").click();
  assert.match(await page.textContent("#details .line.added"), /^inline .*mul/);
  assert(await count(page, "#graph .values path") >= 2);
}));

test("the graph shows loops, and pans and zooms", () => visit(small(), async (page) => {
  assert.equal(await count(page, ".edge.back"), 1);
  const entry = () => page.locator('.block[data-id="0"]').boundingBox();
  const [before, pane] = [await entry(), await page.locator("#graph").boundingBox()];
  await page.mouse.move(pane.x + 10, pane.y + 10);
  await page.mouse.down();
  await page.mouse.move(pane.x + 50, pane.y + 40);
  await page.mouse.up();
  const after = await entry();
  assert.deepEqual([Math.round(after.x - before.x), Math.round(after.y - before.y)], [40, 30]);
  await page.click("#zoom-in");
  assert((await entry()).width > before.width * 1.2);
  await page.click("#fit");
  await page.click(".block.looped .title");
  assert.match(await page.textContent("#details"), /Into b\d+.*Out of b\d+/);
  await page.keyboard.press("2");
  assert(await page.isHidden("#graph"));
}));

test("several functions get a chooser, and the theme can be switched", () => visit(small(""), async (page) => {
  assert.deepEqual((await texts(page, "#functions option")).sort(), ["main", "square", "total"]);
  await page.selectOption("#functions", { label: "square" });
  assert.equal(await count(page, ".block"), 1);
  const paper = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await paper();
  await page.emulateMedia({ colorScheme: "dark" });
  assert.notEqual(await paper(), light);
  await page.click("#theme");
  assert.equal(await paper(), light);
}));

test("every function of a program shows at every step", () => visit(tare("compile queens --emit html"), async (page) => {
  const blank = await page.evaluate(() => {
    const chooser = document.getElementById("functions");
    return [...chooser.options].flatMap((option) => {
      option.selected = true;
      chooser.dispatchEvent(new Event("change"));
      return [...document.querySelectorAll("button.stage").keys()].filter((index) => {
        document.querySelectorAll("button.stage")[index].click();
        document.getElementById("next-change").click();
        return !document.querySelector("#ir .line");
      }).map((index) => `${option.text} ${index}`);
    });
  });
  assert.deepEqual(blank, []);
}));

test("a reload keeps the function, the pass, the panes and the theme, wherever they now stand", () => visit(small(""), async (page) => {
  await page.selectOption("#functions", { label: "total" });
  await step(page, "gvn");
  await page.keyboard.press("2");
  await page.click("#theme");
  write("more.tare", `fn first() {}\n${read("small.tare")}`);
  write("page.html", tare("compile more.tare --emit html --passes gvn,dce,inline"));
  await page.reload();
  assert.deepEqual([await page.title(), await current(page)], ["total · tare", "gvn"]);
  assert(await page.isHidden("#graph"));
  assert.equal(await page.getAttribute("html", "data-theme"), "dark");
}));

test("an open page follows a change of its address", () => visit(small(""), async (page) => {
  await page.goto(`${page.url().split("#")[0]}#function=total&pass=gvn&panes=ir&theme=dark`);
  await page.waitForFunction(() => document.title === "total · tare", null, { timeout: 5000 });
  assert.equal(await current(page), "gvn");
  assert(await page.isHidden("#graph"));
  assert.equal(await page.getAttribute("html", "data-theme"), "dark");
}));

test("a step or a function that a recompile removed is named, and is shown again once it is back", () => visit(small(""), async (page) => {
  await page.selectOption("#functions", { label: "total" });
  await step(page, "gvn");
  const remake = (options) => (write("page.html", tare(`compile small.tare --emit html ${options}`)), page.reload());
  await remake("--passes dce --function main");
  assert.deepEqual(await texts(page, "#missing:visible b"), ["gvn", "total"]);
  await remake("--passes dce,gvn");
  assert.deepEqual([await page.title(), await current(page)], ["total · tare", "gvn"]);
  assert(await page.isHidden("#missing"));
}));

test("find covers every pane in any case, and counts", () => visit(small(), async (page) => {
  const find = async (text) => {
    await page.fill("#find", text);
    await page.keyboard.press("Enter");
    return page.textContent("#found");
  };
  assert.equal(await find("LET MUT"), "1 of 1");
  assert.match(await page.textContent("#source .selected"), /let mut sum/);
  assert(await page.isHidden("#assembly"));
  assert.match(await find("RET"), /^1 of [3-9]$/);
  await page.keyboard.press("Shift+Enter");
  assert.match(await page.textContent("#assembly .current"), /ret/);
  assert.match(await find("Inlined:"), /1 of 1/);
  assert.equal(await count(page, "#calls .found"), 1);
  assert.equal(await find("nowhere"), "0 found");
}));

test("find scrolls to its match, down, sideways and through the page", () => {
  write("far.tare", `fn main() {\n${"    black_box(1);\n".repeat(120)}    black_box(2); // ${"far ".repeat(60)}Needle\n}`);
  return visit(tare("compile far.tare --emit html"), async (page) => {
    // The word ends its line, so it is in sight if the line's end is.
    const isInSight = () => page.locator("#source .found").evaluate((row) => {
      const range = new Range();
      range.selectNodeContents(row);
      const { right, top } = range.getBoundingClientRect();
      return [40, 2].every((inset) => row.contains(document.elementFromPoint(right - inset, top + 6)));
    }, null, { timeout: 5000 });
    await page.fill("#find", "needle");
    assert(await isInSight());
    await page.setViewportSize({ width: 500, height: 300 });
    await page.locator("#source").evaluate((pane) => pane.scrollTo(0, 0));
    await page.keyboard.press("Enter");
    assert(await isInSight());
  });
});

test("panes are resized by mouse and by keyboard, and a reload keeps their sizes", () => visit(small(), async (page) => {
  const sizes = (side = "width") => Promise.all(["aside", "#source-pane", "#graph-pane", "#ir-pane"]
    .map(async (pane) => (await page.locator(pane).boundingBox())?.[side]));
  const changed = async (before, changes) => (await sizes()).forEach((size, index) =>
    assert(Math.abs(size - before[index] - changes[index]) < 2, `${index}: from ${before[index]} to ${size}`));
  const start = await sizes();
  const { x, y } = await page.locator("#source-pane .divider").boundingBox();
  await page.mouse.move(x + 3, y + 200);
  await page.mouse.down();
  await page.mouse.move(x + 103, y + 210);
  await page.mouse.up();
  await changed(start, [0, 100, -100, 0]);
  await page.press("#graph-pane .divider", "ArrowRight");
  assert.equal(await current(page), "frontend");
  await page.reload();
  await changed(start, [0, 100, -76, -24]);
  for (let round = 0; round < 20; round++) await page.press("#graph-pane .divider", "ArrowRight");
  assert((await sizes())[3] > 80);
  assert(await page.isHidden("#ir-pane .divider"));
  await page.press("aside .divider", "ArrowLeft");
  assert.equal((await sizes())[0], start[0] - 24);
  await page.keyboard.press("Enter");
  await changed(start, [0, 0, 0, 0]);

  await page.setViewportSize({ width: 500, height: 800 });
  const [, height] = await sizes("height");
  await page.press("#source-pane .divider", "ArrowDown");
  assert.equal((await sizes("height"))[1], height + 24);
}));

test("Tab reaches every pane, and keys scroll it", () => visit(tare("compile nbody --function main --emit html"), async (page) => {
  const tabTo = async (id) => {
    for (let round = 0; await page.evaluate(() => document.activeElement.id) !== id; round++) {
      assert(round < 20, `Tab does not reach ${id}`);
      await page.keyboard.press("Tab");
    }
  };
  const press = async (key, pane) => {
    await page.keyboard.press(key);
    return page.locator(`#${pane}`).evaluate((box) => [box.scrollLeft, box.scrollTop]);
  };
  await step(page, "machine code");
  await page.keyboard.press("2");
  await tabTo("source");
  assert.deepEqual(await press("Home", "source"), [0, 0]);
  assert.deepEqual(await press("ArrowDown", "source"), [0, 36]);
  assert.deepEqual(await press("Shift+ArrowRight", "source"), [72, 36]);
  await tabTo("graph");
  const top = async () => (await page.locator(".world").boundingBox()).y;
  const before = await top();
  await page.keyboard.press("PageDown");
  assert(await top() < before - 300);
  await page.keyboard.press("Home");
  assert.equal(await top(), before);
  for (const pane of ["ir", "clif", "assembly"]) {
    await tabTo(pane);
    assert((await press("PageDown", pane))[1] > 300, pane);
  }
  await page.keyboard.press("ArrowLeft");
  assert.equal(await current(page), "schedule");
}));

test("zooming in after fit ends on a block", () => visit(tare("compile richards --function main --emit html"), async (page) => {
  for (const name of ["inline", "schedule"]) {
    await step(page, name);
    await page.click("#fit");
    for (let round = 0; round < 20; round++) await page.keyboard.press("+");
    const pane = await page.locator("#graph").boundingBox();
    const lines = await page.locator("#graph .line").evaluateAll((all) => all.map((line) => line.getBoundingClientRect().toJSON()));
    assert(lines.some(({ left, right, top, bottom }) =>
      right > pane.x + 30 && left < pane.x + pane.width - 30 && bottom > pane.y && top < pane.y + pane.height), name);
  }
}));

test("choosing a function keeps the focus, and shows its source from the left", () => visit(tare("compile raytracer --emit html"), async (page) => {
  await page.locator("#source").evaluate((pane) => pane.scrollTo(200, 0));
  await page.focus("#functions");
  await page.keyboard.press("ArrowUp");
  assert.equal(await page.evaluate(() => document.activeElement.id), "functions");
  assert.equal(await page.locator("#source").evaluate((pane) => pane.scrollLeft), 0);
  const name = (await page.title()).split(" ")[0].split("::").at(-1);
  const [pane, start] = await Promise.all([page.locator("#source"), line(page, "source", `fn ${name}(`)].map((it) => it.boundingBox()));
  assert(start.y >= pane.y && start.y < pane.y + pane.height);
  await page.keyboard.press("ArrowRight");
  assert.notEqual(await current(page), "frontend");
}));

test("in a narrow or a short window every pane can be read", () => visit(small(), async (page) => {
  for (const [width, height] of [[640, 800], [400, 800], [1280, 360]]) {
    await page.setViewportSize({ width, height });
    await fitsWidth(page);
    for (const pane of ["source", "graph", "ir"]) {
      const box = await page.locator(`#${pane}`).boundingBox();
      assert(box.width > 250 && box.height > 300, `${pane} at ${width}: ${box.width} by ${box.height}`);
    }
    assert((await page.locator("#calls").boundingBox()).height > 30);
  }
}));

test("the inlining tree's filter keeps a match with its callers", () => visit(small("--function main --inline always"), async (page) => {
  const shown = async () => (await texts(page, "#calls .note:visible")).map((text) => text.split(" ")[0]);
  await page.fill("#calls-filter", "SQUARE");
  assert.deepEqual(await shown(), ["total", "square"]);
  await page.fill("#calls-filter", "total");
  assert.deepEqual(await shown(), ["total"]);
}));

test("hostile names stay text", () => visit(tare("compile --emit html", fixture("hostile.wat")), async (page) => {
  await showsHostileNames(page, "#functions option");
  await showsHostileNames(page, "#calls .note");
  assert.equal(await page.title(), `${HOSTILE[0]} · tare`);
  await showsHostileNames(page, "#ir .line", HOSTILE.slice(0, 2));
  await step(page, "machine code");
  await showsHostileNames(page, "#assembly .line", HOSTILE.slice(0, 1));
}));

test("of a function with thousands of nodes, only what is in sight is drawn", () => {
  const sqlite = resolve(process.env.TARE_SHARED, "workloads/sqlite.wasm");
  return visit(tare("compile -O1 --emit html --function sqlite3VdbeExec", sqlite), async (page) => {
    assert(Number((await page.textContent("#summary")).split(" ")[0].replace(",", "")) > 5000);
    while (await current(page) !== "schedule") {
      await page.keyboard.press("ArrowRight");
      await page.keyboard.press("p");
      assert(await count(page, ".line") < 2000);
    }
    await page.keyboard.press("f");
    assert.equal(await count(page, "#graph .line"), 0);
    await page.fill("#find", "switch");
    await page.keyboard.press("Enter");
    assert.match(await page.textContent("#graph .line.selected"), /switch/);
  });
});

test("with --run, the page shows each compile of the run, with its speculation", () => {
  const line = "compile --run --tier adaptive --invoke main --compile-command dontinline,apply --emit html";
  return visit(tare(line, fixture("../benchmarks/tiers.wat"), "400000"), async (page) => {
    const names = JSON.parse(await page.textContent("#data")).functions.map(({ name }) => name);
    assert(["apply", "apply (recompile 1)", "main (OSR at operator 2)"].every((name) => names.includes(name)), `${names}`);
    assert(!names.includes("idle"));
    assert(await page.getByText("speculate", { exact: true }).first().isVisible());
  });
});
