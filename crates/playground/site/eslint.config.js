// `npm run lint` runs in `crates`, so that the viewer in `crates/report` is checked too.

import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import globals from "globals";
import typescript from "typescript-eslint";

const AS_TEXT = "Users' text must stay text: use `element`.";

export default defineConfig(
  globalIgnores(["**/dist", "**/generated", "**/test-results"]),
  js.configs.recommended,
  typescript.configs.strict,
  {
    languageOptions: { globals: { ...globals.browser, ...globals.node } },
    rules: {
      eqeqeq: "error",
      "no-restricted-properties": [
        "error",
        { property: "innerHTML", message: AS_TEXT },
        { property: "outerHTML", message: AS_TEXT },
        { property: "insertAdjacentHTML", message: AS_TEXT },
      ],
    },
  },
);
