// The viewer of `kadmit serve`.

import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { parse } from "yaml";
import { BINARY, POD, expect, expectAccessible, press, test, verdict } from "./support.js";

test.use({ ignoreHTTPSErrors: true });

async function tracesUrl(server) {
  for await (const line of createInterface({ input: server.stderr })) {
    if (line.startsWith("traces: ")) return new URL(line.slice("traces: ".length));
  }
  throw new Error("the server has ended");
}

test("it shows the recent requests, with a patch's body", async ({ page }) => {
  const server = spawn(BINARY, ["serve"], { stdio: ["ignore", "ignore", "pipe"] });
  try {
    const traces = await tracesUrl(server);
    const pods = `${traces.origin}/api/v1/namespaces/default/pods`;
    const authorization = `Bearer ${traces.searchParams.get("token")}`;
    await page.request.post(pods, { headers: { authorization }, data: parse(POD) });
    await page.request.patch(`${pods}/web`, {
      headers: { authorization, "content-type": "application/merge-patch+json" },
      data: JSON.stringify({ spec: { hostPID: true } }),
    });

    await page.goto(traces.href);
    await expect(page.locator(".steps button")).toContainText(["patch Pod default/web", "create Pod default/web"]);
    await expect(verdict(page)).toHaveText("Refused by validation");
    await press(page, "Patch");
    await expect(page.locator(".yaml")).toHaveText("spec: hostPID: true");
    await expectAccessible(page);
  } finally {
    server.kill();
  }
});
