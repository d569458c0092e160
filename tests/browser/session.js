// Makes pages with the binary that TARE names, and opens them in the Chromium on the PATH.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { after } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const executablePath = ["chromium", "chromium-browser", "google-chrome"]
  .flatMap((name) => process.env.PATH.split(delimiter).map((folder) => join(folder, name)))
  .find(existsSync);
assert(executablePath, "chromium is not on the PATH");
assert(process.env.TARE, "TARE names the binary to test");

const scratch = mkdtempSync(join(tmpdir(), "tare-browser-"));
const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
after(async () => {
  await browser.close();
  rmSync(scratch, { recursive: true });
});

/** The names in hostile.wat, as a page must show them. */
export const HOSTILE = ["</script><b>", "=1+1", '\\u{1b}[31mred"&amp;'];

export const fixture = (name) => fileURLToPath(new URL(name, import.meta.url));
export const read = (name) => readFileSync(join(scratch, name), "utf8");
export const write = (name, text) => writeFileSync(join(scratch, name), text);

/** Runs tare with the words of `line`, then `more` as they are. */
export function tare(line, ...more) {
  const options = { cwd: scratch, encoding: "utf8", maxBuffer: 1 << 30, stdio: "pipe" };
  return execFileSync(resolve(process.env.TARE), [...line.split(" "), ...more], options);
}

/** Hands `use` the page, and fails on any console message, error or request. */
export async function visit(html, use) {
  write("page.html", html);
  const url = pathToFileURL(join(scratch, "page.html")).href;
  const page = await browser.newPage({ viewport: { width: 1500, height: 900 }, offline: true });
  const problems = [];
  page.on("console", (message) => problems.push(`console: ${message.text()}`));
  page.on("pageerror", (error) => problems.push(error.stack));
  page.on("request", (request) => request.url().startsWith(url) || problems.push(`request: ${request.url()}`));
  try {
    await page.goto(url);
    await use(page);
  } finally {
    await page.close();
    assert.deepEqual(problems, []);
  }
}

export const texts = (page, selector) => page.locator(selector).allTextContents();
export const count = (page, selector) => page.locator(selector).count();

/** Each of the hostile names stands, whole, in one of the elements. */
export async function showsHostileNames(page, selector, names = HOSTILE) {
  const found = await texts(page, selector);
  for (const name of names) assert(found.some((text) => text.includes(name)), `${name} in ${selector}: ${found}`);
  assert.equal(await count(page, "script"), 2);
}

/** Nothing makes the page itself scroll sideways. */
export async function fitsWidth(page) {
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth - innerWidth), 0);
}
