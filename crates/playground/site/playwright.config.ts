import { defineConfig } from "@playwright/test";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

const PORT = 4173;

// Without a `chromium` on the PATH, Playwright takes the one of `npx playwright install chromium`.
const chromium = process.env.PATH?.split(delimiter)
  .map((folder) => join(folder, "chromium"))
  .find(existsSync);

export default defineConfig({
  projects: [
    { name: "tests", testDir: "tests", fullyParallel: true },
    { name: "benchmark", testDir: "benchmark" },
  ],
  // An engine that is not optimized is slow. Only the benchmark measures time.
  timeout: 300_000,
  expect: { timeout: 60_000 },
  workers: 2,
  reporter: "list",
  use: {
    baseURL: `http://127.0.0.1:${PORT}`,
    viewport: { width: 1440, height: 900 },
    actionTimeout: 60_000,
    launchOptions: { executablePath: chromium, args: ["--disable-quic"] },
  },
  webServer: { command: "npm run serve", port: PORT, reuseExistingServer: true },
});
