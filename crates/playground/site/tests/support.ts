// What the tests share. Each of them also fails on an error in the page, or on a request for anything but the site.

import { AxeBuilder } from "@axe-core/playwright";
import { type Page, test as base, expect } from "@playwright/test";
import { spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

export { expect };

export const ROOT = join(import.meta.dirname, "../../../..");
export const BINARY = process.env.KADMIT ?? join(ROOT, "target/debug/kadmit");
export const HEADER = "apiVersion: kadmit/v1\nkind: Scenario\n";
export const POD = "{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: app, image: web}]}}";
export const PHONE = { width: 360, height: 740 };
export const LESSON_FILES = readdirSync(join(ROOT, "scenarios/lessons")).sort();

export const test = base.extend({
  page: async ({ page, baseURL }, use) => {
    const complaints = [];
    page.on("pageerror", (error) => complaints.push(error.message));
    page.on("dialog", (dialog) => complaints.push(`a script has run: ${dialog.message()}`) && dialog.dismiss());
    page.on("console", (message) => message.type() === "error" && complaints.push(message.text()));
    page.on("request", (request) => {
      const isOwn =
        request.url().startsWith(`${baseURL}/`) || /^(file|data|blob):|\/kadmit\/traces\?/.test(request.url());
      if (!isOwn || request.method() !== "GET") complaints.push(`a request for ${request.url()}`);
    });
    await use(page);
    expect(complaints).toEqual([]);
  },
});

export function lesson(number) {
  return readFileSync(join(ROOT, "scenarios/lessons", LESSON_FILES[number - 1]), "utf8");
}

/** Runs the native binary in a folder in which `scenario.yaml` holds that text. */
export function kadmit(args, text = "") {
  const cwd = test.info().outputPath();
  mkdirSync(cwd, { recursive: true });
  writeFileSync(join(cwd, "scenario.yaml"), text);
  const result = spawnSync(BINARY, args, { cwd, encoding: "utf8", maxBuffer: 1 << 30 });
  if (result.error) throw result.error;
  return result;
}

/** Opens the page that the binary prints. */
export async function openPrinted(page: Page, args, text = "", fragment = "") {
  const { stdout, stderr } = kadmit([...args, "--output", "html"], text);
  expect(stdout, stderr).toContain("<!doctype html>");
  const file = test.info().outputPath("page.html");
  writeFileSync(file, stdout);
  await page.goto("about:blank");
  await page.goto(pathToFileURL(file).href + fragment);
}

export async function settled(page: Page) {
  await expect(page.locator("#results")).toHaveAttribute("aria-busy", "false");
}

export async function openPlayground(page: Page, fragment = "") {
  await page.goto(`/${fragment}`);
  await settled(page);
}

export async function openLesson(page: Page, number) {
  await page.goto(`/#page=${number}`);
  await press(page, "Just show me");
}

export async function press(page: Page, name) {
  await page.getByRole("button", { name, exact: true }).click();
}

export async function paste(page: Page, text) {
  await page.getByRole("textbox", { name: "Scenario or manifests" }).focus();
  await page.keyboard.press("ControlOrMeta+a");
  await page.locator(".cm-content").evaluate((editor, pasted) => {
    const clipboardData = new DataTransfer();
    clipboardData.setData("text/plain", pasted);
    editor.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true }));
  }, text);
}

/** The editor draws only the lines in view, so its whole text is read from a download. */
export async function downloaded(page: Page) {
  const [download] = await Promise.all([page.waitForEvent("download"), press(page, "Download")]);
  return readFileSync(await download.path(), "utf8");
}

export function verdict(page: Page) {
  return page.getByRole("region", { name: "The answer" }).getByRole("heading");
}

export function details(page: Page) {
  return page.getByRole("region", { name: "This stage" });
}

export function stage(page: Page, name) {
  return page.locator(".stage", { has: page.getByText(name, { exact: true }) });
}

/** In light and in dark, and without scrolling sideways. */
export async function expectAccessible(page: Page) {
  for (const colorScheme of ["light", "dark"] as const) {
    await page.emulateMedia({ colorScheme });
    const { violations } = await new AxeBuilder({ page }).setLegacyMode().analyze();
    const found = violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id} ${node.target}: ${node.html}`));
    expect(found, colorScheme).toEqual([]);
  }
  const overflow = await page.evaluate(() => document.documentElement.scrollWidth - innerWidth);
  expect(overflow).toBeLessThanOrEqual(0);
}
