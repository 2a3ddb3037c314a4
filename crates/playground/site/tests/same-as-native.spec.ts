// The site's own worker and module must answer exactly as the native binary does.

import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { LESSON_FILES, ROOT, expect, kadmit, lesson, test } from "./support.js";

const CASES = join(ROOT, "fixtures/conformance/cases");
const ASSETS = readdirSync(join(import.meta.dirname, "../dist/assets"));

async function startEngine(page) {
  const empty = { contentType: "text/html", body: '<link rel="icon" href="data:,">' };
  await page.route("/empty", (route) => route.fulfill(empty));
  await page.goto("/empty");
  const urls = [/^worker.*\.js$/, /\.wasm$/].map((name) => `/assets/${ASSETS.find((file) => name.test(file))}`);
  const worker = await page.evaluateHandle(async ([script, module]) => {
    const worker = new Worker(script, { type: "module" });
    worker.postMessage(await WebAssembly.compileStreaming(fetch(module)));
    return worker;
  }, urls);

  const exchange = (worker, question) =>
    new Promise((resolve) => {
      worker.onmessage = ({ data }) => resolve(data.answer ?? JSON.stringify(data));
      worker.postMessage(question);
    });
  return (question) => worker.evaluate(exchange, JSON.stringify(question));
}

async function expectSameResults(ask, name, text) {
  const native = kadmit(["run", "scenario.yaml", "--output", "json", "--trace"], text).stdout;
  const inBrowser = await ask({ ask: "results", text });
  expect(native, name).toContain('"scenarios":[{');
  if (inBrowser !== native) expect.soft(JSON.parse(inBrowser), name).toEqual(JSON.parse(native));
}

test("the lessons have the same results and traces", async ({ page }) => {
  const ask = await startEngine(page);
  for (const [index, name] of LESSON_FILES.entries()) {
    const text = lesson(index + 1);
    await expectSameResults(ask, name, text);

    const printed = kadmit(["explain", "scenario.yaml", "--output", "html"], text).stdout;
    const data = printed.split('type="application/json">')[1].split("</script>")[0];
    expect(JSON.parse(await ask({ ask: "trace", text })).viewer, name).toEqual(JSON.parse(data));
  }
});

for (const group of readdirSync(CASES)) {
  const cases = readdirSync(join(CASES, group))
    .filter((name) => name.endsWith(".yaml"))
    .map((name) => ({ name, text: readFileSync(join(CASES, group, name), "utf8") }));
  // The other releases repeat the cases of 1.34, and would double the time.
  const chosen = cases.filter(({ name }) => process.env.ALL_RELEASES || !/^v1-(?!34)/.test(name));

  test(`the ${chosen.length} recorded cases in ${group} have the same results`, async ({ page }) => {
    const ask = await startEngine(page);
    expect(chosen).not.toEqual([]);
    for (const { name, text } of chosen) await expectSameResults(ask, name, text);
  });
}
