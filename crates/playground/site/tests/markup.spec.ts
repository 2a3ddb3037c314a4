// Markup in names, messages and links stays text.

import { HEADER, POD, expect, openPlayground, openPrinted, paste, press, settled, test } from "./support.js";

const MARKUP = '</script><img src=x onerror=alert(1)><a href="javascript:alert(2)">x</a>';
const QUOTED = JSON.stringify(MARKUP);
const SCENARIO = `${HEADER}metadata: {name: ${QUOTED}}
description: ${QUOTED}
stubs:
  a.example.com:
    - {warnings: [${QUOTED}], patch: [{op: add, path: /metadata/annotations, value: {a: ${QUOTED}}}]}
  b.example.com:
    - {allowed: false, status: {message: ${QUOTED}}}
given:
${["a", "b"].map(webhook).join("")}steps:
  - {name: ${QUOTED}, create: ${POD}, expect: {message: ${JSON.stringify(`not ${MARKUP}`)}}}
`;

function webhook(name) {
  return `  - apiVersion: admissionregistration.k8s.io/v1
    kind: MutatingWebhookConfiguration
    metadata: {name: ${name}}
    webhooks:
      - name: ${name}.example.com
        rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
        clientConfig: {service: {namespace: hooks, name: ${name}}}
        admissionReviewVersions: [v1]
        sideEffects: None
`;
}

async function expectAsText(page, ...selectors) {
  for (const selector of selectors) await expect(page.locator(selector).first()).toContainText("<img src=x onerror");
  await expect(page.locator('img[onerror], a[href^="javascript"]')).toHaveCount(0);
}

test("in the page that explain prints", async ({ page }) => {
  await openPrinted(page, ["explain", "scenario.yaml"], SCENARIO);
  await expectAsText(page, "h1", ".description", ".steps", ".said", ".answer .facts", ".details");
  await press(page, "Authors");
  await expectAsText(page, ".yaml");
  expect(await page.evaluate(() => performance.getEntriesByType("resource"))).toEqual([]);
});

test("in the playground, from a link", async ({ page }) => {
  await openPlayground(page);
  await paste(page, SCENARIO);
  await press(page, "Share");
  const link = await page.getByRole("textbox", { name: "Link" }).inputValue();

  await page.goto("about:blank");
  await page.goto(link);
  await expectAsText(page, ".steps", ".answer .said", ".details", "#diagnostics");
  for (const command of ["interactions", "check"]) {
    await press(page, command);
    await expectAsText(page, "#report");
  }
  await paste(page, `${HEADER}${QUOTED}: 1\n`);
  await expectAsText(page, "#notices");
});

test("in each part of the address", async ({ page }) => {
  const markup = encodeURIComponent(MARKUP);
  await openPlayground(page, `#page=${markup}&tool=${markup}&at=${markup}/${markup}/${markup}`);
  await expect(page.locator(".details")).toBeVisible();
  await expectAsText(page);

  await page.goto(`/#text=${markup}`);
  await expect(page.locator("#status")).toContainText("cut short, damaged or too large");
  await settled(page);
  await expectAsText(page);
});
