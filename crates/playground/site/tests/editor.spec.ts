// Editing, and the commands.

import { HEADER, PHONE, POD, expect, expectAccessible, lesson, openLesson, openPlayground } from "./support.js";
import { paste, press, settled, test, verdict } from "./support.js";

const MANIFEST = `apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  containers:
  - {name: app, image: web}
`;
const LIMIT_RANGE = "  - apiVersion: v1\n    kind: LimitRange\n    spec:\n      limits:\n";

test("the trace follows each edit, and stays while the text has a mistake", async ({ page }) => {
  await openPlayground(page);
  await paste(page, MANIFEST);
  await expect(verdict(page)).toHaveText("Allowed");
  await paste(page, MANIFEST.replace("name: web", "name: Web"));
  await expect(verdict(page)).toHaveText("Refused by validation");

  await paste(page, MANIFEST.replace("kind: Pod", "kind: Pod: web"));
  await expect(page.locator("#notices")).toContainText(/Line 2 has a mistake.*from before/s);
  await expect(page.locator(".cm-line", { has: page.locator(".cm-lintRange-error") })).toHaveText("kind: Pod: web");
  await expect(verdict(page)).toHaveText("Refused by validation");
});

test("text as people save it gives the same answer", async ({ page }) => {
  await openPlayground(page);
  const json = '{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}}';
  for (const text of [`\ufeff${MANIFEST}`, MANIFEST.replaceAll("\n", "\r\n"), `---\n${MANIFEST}---\n`, json]) {
    await paste(page, "kind: [");
    await expect(page.locator("#notices")).toContainText("mistake");
    await paste(page, text);
    await expect(page.locator("#notices")).toBeEmpty();
    await expect(verdict(page)).toHaveText("Allowed");
  }
});

test("a mistake in CEL is marked at the line of its expression", async ({ page }) => {
  await openPlayground(page);
  await paste(page, lesson(14).replace("object.spec.containers.all", "object.spec.containers.(all"));
  await expect(page.locator("#diagnostics li").first()).toContainText(/line 29.*Syntax error/s);
  await press(page, "line 29");
  await expect(page.locator(".cm-lintRange-error", { hasText: "containers.(all" })).toBeInViewport();
});

test("keys and values are completed from the schemas", async ({ page }) => {
  await openPlayground(page);
  for (const [text, typed, offered] of [
    [`${MANIFEST}  `, "hostN", "hostNetwork"],
    ["apiVersion: apps/v1\nkind: ", "Stat", "StatefulSet"],
    [`${HEADER}steps:\n  - create: ${POD}\n    expect:\n      `, "den", "deniedBy"],
    [`${HEADER}given:\n${LIMIT_RANGE}        - `, "maxL", "maxLimit"],
  ]) {
    await paste(page, text);
    await page.keyboard.type(typed);
    await expect(page.getByRole("listbox").getByRole("option").first()).toContainText(offered);
  }
  await page.getByRole("listbox").getByRole("option").first().click();
  await expect(page.locator(".cm-line").last()).toHaveText("        - maxLimitRequestRatio: ");
});

test("a costly input holds up neither the page nor the next edit", async ({ page }) => {
  const numbers = `[${[...Array(60).keys()]}]`;
  const costly = `${numbers}.all(a, ${numbers}.all(b, ${numbers}.all(c, true)))`;
  const steps = Array(5000).fill("  - {get: *namespace, expect: {assert: *costly}}\n");
  const first = `  - {get: &namespace {apiVersion: v1, kind: Namespace, metadata: {name: default}},
     expect: {assert: &costly "${costly}"}}\n`;
  await openPlayground(page);
  await paste(page, `${HEADER}steps:\n${first}${steps.join("")}`);
  await expect(page.getByText("Working…")).toBeVisible();

  const stopped = page.workers()[0].waitForEvent("close");
  await paste(page, MANIFEST);
  await stopped;
  await expect(verdict(page)).toHaveText("Allowed");
});

test("check, interactions and lint run on the text", async ({ page }) => {
  const report = page.locator("#report");
  await openPlayground(page, "#page=manifests&tool=check");
  await expect(report).toContainText(/FAIL.*0 of 3 pods/s);
  await paste(page, lesson(12));
  await expect(report).toContainText(/FAIL.*refused by PodSecurity/s);

  await paste(page, lesson(4));
  await press(page, "interactions");
  await expect(report).toContainText("steady.example.com runs before cheap.example.com");
  await paste(page, lesson(14));
  await press(page, "lint");
  await expect(report).toContainText("warning[forgotten-containers]");
});

test("every screen is accessible", async ({ page }) => {
  await openPlayground(page);
  await expectAccessible(page);
  await press(page, "Lessons");
  await expectAccessible(page);
  await page.getByRole("link", { name: "Another order" }).click();
  await expectAccessible(page);

  await page.setViewportSize(PHONE);
  await openLesson(page, 13);
  await press(page, "Plugins and order");
  await settled(page);
  await expectAccessible(page);
  await press(page, "Do it for me");
  await press(page, "check");
  await settled(page);
  await expectAccessible(page);
  await press(page, "Share");
  await expect(page.getByRole("dialog")).toBeVisible();
  await expectAccessible(page);
});
