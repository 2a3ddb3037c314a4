// The size of the download, and the time from an edit to its trace. Build without --dev first.

import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { LESSON_FILES, openLesson, settled, test } from "../tests/support.js";

const DIST = join(import.meta.dirname, "../dist");
const EDITS_PER_LESSON = 10;

test("size", () => {
  let total = 0;
  for (const file of ["index.html", ...readdirSync(join(DIST, "assets")).map((name) => `assets/${name}`)]) {
    const size = gzipSync(readFileSync(join(DIST, file))).length;
    total += size;
    console.log(`${String(size).padStart(9)}  ${file}`);
  }
  console.log(`download: ${(total / 1e6).toFixed(2)} MB with gzip; the target is 3 MB`);
});

test("latency", async ({ page }) => {
  const all = [];
  for (const [index, name] of LESSON_FILES.entries()) {
    await openLesson(page, index + 1);
    await page.locator(".cm-content").press("ControlOrMeta+End");
    const times = [];
    for (let edit = 0; edit < EDITS_PER_LESSON; edit += 1) {
      await settled(page);
      const measurement = await page.evaluateHandle(measureNextEdit);
      await page.keyboard.press("#");
      times.push(await measurement.evaluate(({ milliseconds }) => milliseconds));
    }
    console.log(`${describe(times)}  ${name}`);
    all.push(...times);
  }
  console.log(`edit to trace: ${describe(all)}; the target is 100 ms`);
});

/** From the key's event to the end of the frame that shows the new trace. The engine keeps nothing between edits. */
function measureNextEdit() {
  let start = 0;
  addEventListener("keydown", (event) => (start = event.timeStamp), { once: true, capture: true });
  const milliseconds = new Promise((resolve) => {
    const observer = new MutationObserver(() => {
      observer.disconnect();
      requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - start)));
    });
    observer.observe(document.getElementById("viewer"), { childList: true });
  });
  return { milliseconds };
}

function describe(times) {
  const sorted = times.toSorted((one, other) => one - other);
  const at = (fraction) => sorted[Math.ceil(sorted.length * fraction) - 1].toFixed(0).padStart(3);
  return `median ${at(0.5)} ms, 95th percentile ${at(0.95)} ms, slowest ${at(1)} ms`;
}
