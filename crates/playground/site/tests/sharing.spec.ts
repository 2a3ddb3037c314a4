// Links, reloads and downloads.

import { deflateSync } from "node:zlib";
import { POD, details, downloaded, expect, kadmit, lesson, openLesson, openPlayground } from "./support.js";
import { paste, press, settled, stage, test, verdict } from "./support.js";

const SECRET = "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData: {password: hunter2-hunter2}\n";

test("a link carries the lesson, the text and the place to another browser", async ({ page, browser }) => {
  await openLesson(page, 12);
  await press(page, "Do it for me");
  await expect(verdict(page)).toHaveText("Allowed");
  await stage(page, "inject.example.com").first().click();
  await press(page, "Share");
  const link = await page.getByRole("textbox", { name: "Link" }).inputValue();
  expect(new URL(link).search).toBe("");

  const other = await browser.newPage();
  await other.goto(link);
  await expect(other.getByRole("heading", { level: 1 })).toContainText("Lesson 12");
  await expect(verdict(other)).toHaveText("Allowed");
  await expect(details(other).getByRole("heading")).toHaveText("inject.example.com");
  expect(await downloaded(other)).toBe(lesson(12).replace("512Mi", "256Mi"));
  await other.close();
});

test("a Secret reaches a link only after a warning, and is neither shown nor kept", async ({ page }) => {
  await openPlayground(page, "#at=0//blame");
  await paste(page, SECRET);
  await expect(page.locator(".yaml")).toContainText("password: <hidden>");
  expect(page.url()).not.toContain("text=");
  expect(await page.evaluate(() => JSON.stringify(localStorage))).not.toContain("hunter2");

  await press(page, "Share");
  await expect(page.getByRole("dialog")).toContainText("This link would carry a Secret");
  await expect(page.getByRole("textbox", { name: "Link" })).toHaveCount(0);
  await press(page, "Make the link anyway");
  await expect(page.getByRole("textbox", { name: "Link" })).toHaveValue(/text=/);
});

test("a reload, another page and Back lose nothing", async ({ page }) => {
  await openPlayground(page);
  await paste(page, `${SECRET}---\n${POD}\n`);
  await page.getByRole("button", { name: "create Pod web" }).click();
  await stage(page, "Priority").first().click();
  await page.reload();
  await expect(details(page).getByRole("heading")).toHaveText("Priority");

  await page.getByRole("link", { name: "Start the lessons" }).click();
  await expect(page.locator("#question")).toBeVisible();
  await page.goBack();
  await expect(details(page).getByRole("heading")).toHaveText("Priority");
  await expect(page.locator(".cm-content")).toContainText("hunter2-hunter2");

  await press(page, "Reset");
  await expect(verdict(page)).toHaveText("Refused by ResourceQuota");
});

test("a link that is cut short or unpacks to too much says so", async ({ page }) => {
  const pack = (text) => deflateSync(text).toString("base64url");
  for (const packed of [pack(lesson(1)).slice(0, -40), pack("#".repeat(3 << 20))]) {
    await page.goto("about:blank");
    await page.goto(`/#text=${packed}`);
    await expect(page.locator("#status")).toContainText("cut short, damaged or too large");
  }
});

test("a download gives the same verdicts in kadmit run", async ({ page }) => {
  await openPlayground(page);
  await paste(page, `${POD.replace("name: web", "name: web, namespace: shop")}\n---\n${POD}\n---\n${POD}\n`);
  await settled(page);
  await expect(page.locator(".steps button")).toContainText([": Allowed", ": Allowed", ": Refused by storage"]);
  const report = JSON.parse(kadmit(["run", "scenario.yaml", "--output", "json"], await downloaded(page)).stdout);
  expect(report.scenarios[0].steps.map((step) => step.response.code)).toEqual([201, 201, 409]);

  await openLesson(page, 8);
  expect(kadmit(["run", "scenario.yaml"], await downloaded(page)).status).toBe(0);
  await press(page, "Do it for me");
  await expect(page.locator("#diagnostics")).toContainText("Fails");
  expect(kadmit(["run", "scenario.yaml"], await downloaded(page)).status).toBe(1);
});
