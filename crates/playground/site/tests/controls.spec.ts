// The controls for the release, the plugins and their order.

import { parse, parseDocument } from "yaml";
import { setRelease, switchPlugin } from "../src/server-edits.js";
import { HEADER, downloaded, expect, kadmit, lesson, openLesson, openPlayground } from "./support.js";
import { paste, press, settled, test, verdict } from "./support.js";

async function move(page, name, direction) {
  await settled(page);
  await page.locator("#status").evaluate((status) => status.replaceChildren());
  await page.getByRole("button", { name: `Run ${name} ${direction}` }).press("Enter");
  await expect(page.locator("#status")).not.toBeEmpty();
  await settled(page);
}

test("a plugin is turned off and on again, which leaves the text as it was", async ({ page }) => {
  await openLesson(page, 11);
  await press(page, "Plugins and order");
  await page.getByRole("checkbox", { name: "ResourceQuota" }).uncheck();
  await expect(verdict(page)).toHaveText("Allowed");
  expect(parse(await downloaded(page)).server).toEqual({ flags: ["--disable-admission-plugins=ResourceQuota"] });

  await page.getByRole("checkbox", { name: "ResourceQuota" }).check();
  await expect(verdict(page)).toHaveText("Refused by ResourceQuota");
  expect(await downloaded(page)).toBe(lesson(11));
});

test("plain manifests become a scenario for another release, and Undo brings them back", async ({ page }) => {
  await openPlayground(page, "#page=manifests");
  await page.getByRole("combobox", { name: "Kubernetes release" }).selectOption("1.30");
  await expect(page.locator("#status")).toContainText("your manifests became a scenario");
  expect(parse(await downloaded(page)).server).toEqual({ version: "1.30" });

  await page.locator(".cm-content").press("ControlOrMeta+z");
  await expect(page.locator(".cm-content")).toContainText("# Paste your own manifests here");
  await expect(page.getByRole("combobox", { name: "Kubernetes release" })).toHaveValue("1.37");
});

test("a moved plugin is a what-if, with what it changed", async ({ page }) => {
  await openLesson(page, 13);
  await expect(page.locator("#notices")).toContainText(/What-if.*refused by Priority.*allowed \(201\)/s);
  await press(page, "Plugins and order");
  await move(page, "Priority", "earlier");
  await expect(verdict(page)).toHaveText("Refused by Priority");
  await expect(page.locator("#notices")).toContainText(/What-if.*no difference/s);
  await expect(page.getByRole("button", { name: "Run Priority earlier" })).toBeFocused();

  await press(page, "Restore the real order");
  await expect(page.locator("#notices")).toBeEmpty();
});

test("several plugins end up where they are moved, and back in the real order", async ({ page }) => {
  const mutating = async () => {
    const chain = kadmit(["chain", "scenario.yaml", "--output", "json"], await downloaded(page));
    return JSON.parse(chain.stdout).mutating.map(({ name }) => name).slice(0, 3);
  };
  await openLesson(page, 2);
  await press(page, "Plugins and order");
  await move(page, "ServiceAccount", "earlier");
  await move(page, "NamespaceLifecycle", "later");
  await move(page, "NamespaceLifecycle", "later");
  expect(await mutating()).toEqual(["ServiceAccount", "LimitRanger", "NamespaceLifecycle"]);

  await move(page, "LimitRanger", "earlier");
  await move(page, "NamespaceLifecycle", "earlier");
  await move(page, "LimitRanger", "later");
  await move(page, "LimitRanger", "later");
  expect(await mutating()).toEqual(["NamespaceLifecycle", "ServiceAccount", "LimitRanger"]);
  await move(page, "ServiceAccount", "later");
  expect(await downloaded(page)).toBe(lesson(2));
});

test("a webhook is moved as on a real cluster, which is no what-if", async ({ page }) => {
  const inOne = parseDocument(lesson(4));
  inOne.addIn(["given", 1, "webhooks"], inOne.getIn(["given", 0, "webhooks", 0]));
  inOne.deleteIn(["given", 0]);

  await openPlayground(page, "#at=0//blame");
  for (const text of [lesson(4), inOne.toString()]) {
    await press(page, "Editor");
    await paste(page, text);
    await expect(page.locator(".yaml")).toContainText("pool: spot");
    await press(page, "Plugins and order");
    await move(page, "cheap.example.com", "earlier");
    await expect(page.locator(".yaml")).toContainText("pool: reserved");
    await expect(page.locator("#notices")).toBeEmpty();
  }
});

test("the server is edited however it is written, and nothing else is", () => {
  const priority = { name: "Priority", purpose: "", isOnByDefault: true };
  const rest = "# a comment\nsteps: [{create: {mode: 0755, on: yes}}]\n";
  for (const server of ["", "server:\n", "server: {}\n", "server: {version: 1.29}\n", "server:\n    flags: []\n"]) {
    const edited = switchPlugin(setRelease(HEADER + server + rest, "1.30").text, priority, false).text;
    expect(parse(edited).server).toEqual({ version: "1.30", flags: ["--disable-admission-plugins=Priority"] });
    expect(edited).toContain("steps: [{create: {mode: 0755, on: yes}}]\n");
    expect(edited).toContain("# a comment\n");
  }

  const flags = ["--admission-control", "LimitRanger", "--v=2"];
  const json = JSON.stringify({ kind: "Scenario", server: { flags }, steps: [] }, null, 2);
  expect(JSON.parse(switchPlugin(setRelease(json, "1.31").text, priority, true).text).server).toEqual({
    version: "1.31",
    flags: ["--v=2", "--admission-control=LimitRanger,Priority"],
  });
});
