import { defineConfig } from "vite";

export default defineConfig({
  // The site works under any path, as on GitHub Pages.
  base: "./",
  build: { chunkSizeWarningLimit: 800, modulePreload: false, license: { fileName: "licenses.txt" } },
  worker: { format: "es" },
  preview: { host: "127.0.0.1", port: 4173, strictPort: true },
});
