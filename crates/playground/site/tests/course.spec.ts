// Each lesson's question has the answer that the engine gives, and its thing to try does what it says.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { LESSON_FILES, expect, openPlayground, press, settled, test, verdict } from "./support.js";

const COURSE = parse(readFileSync(join(import.meta.dirname, "../src/course.yaml"), "utf8"));

/** What the trace shows of the step in question, and after the thing to try. */
const SHOWN = [
  [/Allowed.*LimitRanger.*AlwaysPullImages/, /Allowed.*LimitRanger.*AlwaysPullImages/],
  [/defaulting +requests: +cpu: "2"/, /user.*requests: +cpu: 250m/],
  [/^Allowed(?!.*hostPID: true.*Authors)/, /^Refused by PodSecurity.*hostNetwork=true/],
  [/Authors.*cheap.example.com +pool: spot/, /Authors.*steady.example.com +pool: reserved/],
  [/proxy:1.*ServiceAccount +volumeMounts.*AlwaysPullImages +imagePullPolicy: Always/, /^Allowed(?!.*round two)/],
  [/^Refused by validation.*Duplicate value/, /^Allowed.*- name: proxy/],
  [/^Refused by ServiceAccount(?!.*identity.example.comchanged)/, /^Allowed.*serviceAccountName: default/],
  [/^Refused by Priority/, /^Allowed.*priorityClassName: high/],
  [/^Allowed, but a check failed/, /^Refused.*the image is not signed/],
  [/^Stored, but.*would violate PodSecurity/, /^Allowed.*creates 1 of 1 pod/],
  [/^Refused by ResourceQuota/, /^Allowed/],
  [/^Refused by ResourceQuota.*640Mi/, /^Allowed/],
  [/^Allowed.*priority: 1000/, /^Refused by Priority/],
  [/^Refused by ValidatingAdmissionPolicy.*no volumes/, /^Allowed, with a warning/],
  [/Authors.*readOnlyRootFilesystem.*name: proxy(?!.*readOnlyRoot)/, /Authors.*name: proxy.*readOnlyRootFilesystem/],
  [/^Allowed.*PodSecurityPolicy +securityContext: +runAsUser: 1000/, /^Refused by PodSecurity.*hostPath/],
  [/round two.*LimitRangerchanged/, /^Allowed.*add-proxyskipped/],
  [/^Refused by ValidatingAdmissionPolicy › guard/, /^Allowed/],
];

/** The answer and the chain, and then the object with its authors. */
async function shown(page) {
  await settled(page);
  await press(page, "Chain");
  const parts = [await page.locator(".viewer .answer").textContent()];
  parts.push(...(await page.locator(".stage, .phase").allTextContents()));
  if (await page.getByRole("button", { name: "Authors" }).isVisible()) {
    await press(page, "Authors");
    parts.push("Authors", await page.locator(".yaml").textContent());
  }
  return parts.join(" ").replaceAll("\n", " ");
}

test("a first visit shows a working example, and where to begin", async ({ page }) => {
  await openPlayground(page);
  await expect(verdict(page)).toHaveText("Refused by ResourceQuota");
  await page.getByRole("link", { name: "Use plain manifests" }).click();
  await expect(verdict(page)).toHaveText("Stored, but it gets 0 of 3 pods");
  await page.getByRole("link", { name: "Start the lessons" }).click();
  await expect(page.getByRole("heading", { level: 1 })).toContainText("Lesson 1 of");
});

test("the answer shows only after a prediction, which is remembered", async ({ page }) => {
  await page.goto("/#page=7");
  await expect(page.getByRole("region", { name: "Question" })).toContainText("What becomes of the pod?");
  await expect(page.locator(".cm-content")).toContainText("serviceAccountName: placeholder");
  await expect(page.locator(".cm-content")).not.toContainText(/expect|refuse|too-late/);
  await expect(page.locator("#results")).toBeHidden();

  await press(page, "It is refused after the webhook");
  await expect(page.locator(".solution")).toContainText("Not what you predicted");
  await expect(page.locator(".solution")).toBeFocused();
  await page.reload();
  await expect(verdict(page)).toHaveText("Refused by ServiceAccount");
});

test("every lesson does what its text says", async ({ page }) => {
  expect([COURSE.length, SHOWN.length]).toEqual([LESSON_FILES.length, LESSON_FILES.length]);
  await page.goto("/#page=1");
  for (const [index, { title, answer }] of COURSE.entries()) {
    if (index > 0) await page.getByRole("link", { name: "Next lesson" }).click();
    await expect(page.getByRole("heading", { level: 1 })).toContainText(title);
    await page.locator(".choice").nth(answer - 1).click();
    await expect(page.locator(".solution")).toContainText("You were right");
    expect.soft(await shown(page), title).toMatch(SHOWN[index][0]);
    await expect(page.locator("#diagnostics"), title).toBeEmpty();

    await press(page, "Do it for me");
    await expect(page.locator("#status")).toContainText("Done.");
    expect.soft(await shown(page), title).toMatch(SHOWN[index][1]);
  }
});
