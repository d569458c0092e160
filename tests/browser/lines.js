// The profile in PAGE names the three LINES: the hot one, the busy allocation and the trap.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import test from "node:test";
import { texts, visit } from "./session.js";

const [hot, busy, traps] = process.env.LINES.split(" ");

test("the page names each line", () => visit(readFileSync(process.env.PAGE, "utf8"), async (page) => {
  const first = (title) => page.locator(`section:has(h2:has-text("${title}")) .place`).first().innerText();
  assert.match(await first("Samples by line"), new RegExp(`^${hot} in .*// hot$`, "s"));
  assert.match(await first("Objects by line"), new RegExp(`^${busy} in .*// busy$`, "s"));
  assert((await texts(page, "#trap li")).find((frame) => frame.includes("(lines.")).includes(`(${traps}:`));
}));
