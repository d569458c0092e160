// The page of `tare run --prof PROFILER --prof-out FILE.html`.

import assert from "node:assert/strict";
import test from "node:test";
import { count, fitsWidth, read, tare, texts, visit, write } from "./session.js";

const sum = (cells) => cells.reduce((total, cell) => total + Number(cell.replaceAll(",", "")), 0);

test("each instruction has its count, beside its IR and its source", () => {
  tare("run nbody 1000 --prof instructions --prof-out hot.html --prof-out hot.json");
  const { compiled } = JSON.parse(read("hot.json")).instructions;
  return visit(read("hot.html"), async (page) => {
    await page.waitForSelector("#function-0 .count:visible");
    assert.equal(sum(await texts(page, "#function-0 .count")), sum(Object.values(compiled.main).map(String)));
    const root = page.locator("#function-0 tbody:not(.cold)", { has: page.locator(".assembly", { hasText: "sqrtsd" }) }).first();
    assert.match(await root.locator(".ir").textContent(), /sqrt/);
    assert.match(await root.locator(".source").textContent(), /sqrt.*advance.* < .*main/);
    const shown = await count(page, ".count:visible");
    await page.check("#cold");
    assert(await count(page, ".count:visible") > shown);
  });
});

test("a hot line leads to its innermost loop in the assembly, and Back returns to the table", () => {
  write("nest.tare", `fn main() {
    let mut sum = 0.0;
    for i in 0..black_box(300) {
        sum = sum / 3.0;
        for j in 0..black_box(40) {
            sum += (j as f64 + sum).sqrt();
        }
    }
    println!("{}", sum);
}`);
  tare("run nest.tare --prof instructions --prof-out nest.html");
  return visit(read("nest.html"), async (page) => {
    await page.setViewportSize({ width: 1200, height: 400 });
    const link = (line) => page.locator('section:has(h2:has-text("Instructions by line")) a', { hasText: `nest.tare:${line} ` });
    const isInSight = (locator) => locator.first().evaluate((element) => {
      const { top, bottom } = element.getBoundingClientRect();
      return top >= 0 && bottom <= innerHeight && bottom > top;
    });
    const loop = async () => (await texts(page, ".in-loop .assembly")).join("\n");
    await link(6).click();
    assert(await isInSight(page.locator(".of-line", { hasText: "sqrtsd" })));
    assert.match(await loop(), /sqrtsd[^]*\nj/);
    assert.doesNotMatch(await loop(), /divsd/);
    await page.goBack();
    await page.waitForFunction(() => !document.querySelector(".in-loop"));
    assert(await isInSight(link(6)));
    await link(4).press("Enter");
    await page.reload();
    assert.match(await loop(), /divsd/);
    assert.match(await loop(), /sqrtsd/);
    await link(9).click();
    assert.equal(await loop(), "");
    assert(await isInSight(page.locator(".of-line")));
  });
});

test("hot code names its callees and shows its constants", () => {
  write("cos.tare", 'extern "C" { fn cos(x: f64) -> f64; } fn main() { println!("{}", cos(black_box(0.5)) * 1.5); }');
  tare("run cos.tare --prof instructions --prof-out cos.html");
  return visit(read("cos.html"), async (page) => {
    await page.waitForSelector(".assembly");
    const code = (await texts(page, ".assembly")).join("\n");
    for (const expected of [/^call .*; cos$/m, /^call .*; builtin print_f64$/m, /; 1\.5$/m]) assert.match(code, expected);
  });
});

test("a name stays text", () => {
  write("name.wat", '(module (func (export "</script><b>x") (result i32) (i32.const 1)))');
  tare("run name.wat --prof instructions --prof-out name.html --invoke", "</script><b>x");
  return visit(read("name.html"), async (page) => {
    assert((await texts(page, "summary b")).includes("</script><b>x"));
    assert.equal(await count(page, "script"), 2);
  });
});

test("the page has the terminal's tables, and fits a phone", () => {
  tare("run richards 50 --prof stack,calls,objects,executed --top 3 --prof-out all.html --prof-out all.json");
  const { calls } = JSON.parse(read("all.json"));
  return visit(read("all.html"), async (page) => {
    const table = page.locator('section:has(h2:has-text("Calls: "))');
    assert.equal(await table.locator("tbody tr").count(), 3);
    await table.locator("input").fill("MAIN");
    assert.deepEqual(await table.locator("tbody td").allTextContents(), [String(calls.main), "main"]);
    await page.setViewportSize({ width: 400, height: 800 });
    await fitsWidth(page);
  });
});

test("the page of a run that timed out says so first, and calls no code never executed", () => {
  write("spin.tare", "fn later() {} fn main() { while black_box(true) {} later(); }");
  assert.throws(() => tare("run spin.tare --tier eager --timeout 1 --prof executed --prof-out cut.html"), { status: 124 });
  return visit(read("cut.html"), async (page) => {
    assert.match(await page.textContent("main > :first-child"), /incomplete, because the program was interrupted/);
    assert.doesNotMatch(await page.textContent("main"), /never/i);
  });
});
