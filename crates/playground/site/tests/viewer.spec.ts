// The pages that the binary prints.

import { join } from "node:path";
import { PHONE, ROOT, details, expect, expectAccessible, lesson, openPrinted, press } from "./support.js";
import { stage, test, verdict } from "./support.js";

const EXPLAIN = ["explain", "scenario.yaml"];

test("it names the scenario, its release and each step, and opens on what refused", async ({ page }) => {
  await openPrinted(page, [...EXPLAIN, "--step", "2"], lesson(12));
  await expect(page.locator(".scenario")).toContainText(/a-sidecar-meets-everyone.*Kubernetes 1\.34.*An injected/);
  await expect(page.getByRole("navigation", { name: "Steps" })).toContainText(/^2quota refuses/);
  await expect(verdict(page)).toHaveText("Refused by ResourceQuota");
  await expect(details(page)).toContainText("Keeps what a namespace consumes within its quotas.");
});

test("a workload whose pods are refused is not shown as allowed", async ({ page }) => {
  await openPrinted(page, EXPLAIN, lesson(10));
  await expect(verdict(page)).toHaveText("Stored, but it gets 0 of 1 pod");
  await page.getByRole("button", { name: "its controller: create Pod" }).click();
  await expect(verdict(page)).toHaveText("Refused by PodSecurity");
});

test("a webhook that failed and was ignored has not passed", async ({ page }) => {
  await openPrinted(page, EXPLAIN, lesson(9), "#2");
  await expect(verdict(page)).toHaveText("Allowed, but a check failed and was ignored");
  await expect(stage(page, "images.example.com")).toContainText("failed, ignored");
  await expect(details(page)).toContainText("context deadline exceeded");
});

test("a policy that only warns has not refused, and a failed expectation is shown", async ({ page }) => {
  await openPrinted(page, EXPLAIN, lesson(14).replace("[Deny]", "[Warn]"));
  await expect(verdict(page)).toHaveText("Allowed, with a warning");
  await expect(stage(page, "validations[1]")).toContainText("warned");
  await expect(page.locator(".chain")).not.toContainText("refused");
  await expect(page.getByRole("region", { name: "The answer" })).toContainText(/Fails.*Line 45.*actual: allowed/s);
});

test("it shows the object as sent beside the final one, a patch and the old object", async ({ page }) => {
  await openPrinted(page, EXPLAIN, lesson(3), "#1");
  await press(page, "Sent and final");
  await expect(page.locator(".pair.removed")).toContainText(["hostPID: true"]);

  await openPrinted(page, EXPLAIN, lesson(9), "#1");
  await press(page, "Patch");
  await expect(page.locator(".yaml")).toContainText("failurePolicy: Ignore");
  await expect(page.locator(".yaml")).not.toContainText("timeoutSeconds");
  await press(page, "Old object");
  await expect(page.locator(".yaml")).toContainText("failurePolicy: Fail");
});

test("--blame opens on the authors", async ({ page }) => {
  await openPrinted(page, [...EXPLAIN, "--blame"], lesson(5));
  await expect(page.locator(".credited", { hasText: "- name: proxy" })).toContainText("inject.example.com");
});

test("Back, Forward and a changed address are followed, also to an idle plugin", async ({ page }) => {
  await openPrinted(page, EXPLAIN, lesson(5));
  const title = details(page).getByRole("heading");
  await stage(page, "decoding").click();
  await page.goBack();
  await expect(title).toHaveText("inject.example.com");
  await page.goForward();
  await expect(title).toHaveText("decoding");

  await expect(stage(page, "NamespaceLifecycle")).toHaveCount(0);
  await page.evaluate(() => (location.hash = "#0/4"));
  await expect(title).toHaveText("NamespaceLifecycle");
  await expect(stage(page, "NamespaceLifecycle")).toHaveAttribute("aria-current", "step");
  await page.evaluate(() => (location.hash = "#99/x/nothing"));
  await expect(title).toHaveText("inject.example.com");
});

test("keys move one stage at a time, and leave scrolling alone", async ({ page }) => {
  await page.setViewportSize({ width: 1000, height: 500 });
  await openPrinted(page, EXPLAIN, lesson(5), "#0/0");
  const title = details(page).getByRole("heading");
  await page.keyboard.press("PageDown");
  await expect.poll(() => page.evaluate(() => scrollY)).toBeGreaterThan(0);
  await page.keyboard.press("ArrowDown");
  await expect(title).toHaveText("The request");
  await page.keyboard.press("ArrowRight");
  await expect(title).toHaveText("decoding");

  await stage(page, "decoding").focus();
  for (const [key, name] of [["ArrowDown", "defaulting"], ["ArrowUp", "decoding"], ["End", "storage"]]) {
    await page.keyboard.press(key);
    await expect(title).toHaveText(name);
    await expect(page.locator(":focus")).toContainText(name);
  }
});

test("a stage's change comes into view", async ({ page }) => {
  for (const size of [{ width: 1280, height: 720 }, PHONE]) {
    await page.setViewportSize(size);
    await openPrinted(page, EXPLAIN, lesson(5));
    await stage(page, "AlwaysPullImages").last().click();
    await expect(details(page).locator(".added")).toHaveText("+    imagePullPolicy: Always");
    await expect(details(page).locator(".added")).toBeInViewport();
  }
});

test("every view is accessible", async ({ page }) => {
  await openPrinted(page, EXPLAIN, lesson(9).replace("code: 500", "code: 403"));
  await page.getByText("Legend and keys").click();
  await expectAccessible(page);
  await page.setViewportSize(PHONE);
  for (const fragment of ["#2", "#1//compare", "#2//blame"]) {
    await page.evaluate((hash) => (location.hash = hash), fragment);
    await expectAccessible(page);
  }
});

test("the page of impact is accessible", async ({ page }) => {
  const folder = join(ROOT, "fixtures/conformance/impact");
  await page.setViewportSize(PHONE);
  const change = join(folder, "changes/larger-default-limit.yaml");
  await openPrinted(page, ["impact", "-f", change, "--state", join(folder, "state.json")]);
  await expect(page.getByRole("heading", { level: 1 })).toContainText("newly refused");
  await expectAccessible(page);
});
