// Type-aware lint rules for the source and the tests. `src/imports.test.ts` checks the direction of imports.

import js from "@eslint/js";
import hooks from "eslint-plugin-react-hooks";
import { defineConfig } from "eslint/config";
import ts from "typescript-eslint";

export default defineConfig(
  { ignores: ["dist", "test-results", "src/core/protocol/types.ts"] },
  js.configs.recommended,
  {
    files: ["**/*.{ts,tsx}"],
    extends: [ts.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "max-lines": ["error", 250],
      "@typescript-eslint/no-confusing-void-expression": "off",
      "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
    },
  },
  { files: ["src/**/*.{ts,tsx}"], extends: [hooks.configs.flat.recommended] },
  // tsc checks this script, and knows the DOM's names.
  { files: ["injected/*.js"], rules: { "no-undef": "off" } },
  { files: ["e2e/readme/agent.mjs"], languageOptions: { globals: { process: false, URL: false } } },
  {
    files: ["src/app/offline/service-worker.js"],
    languageOptions: {
      globals: {
        self: false,
        caches: false,
        Request: false,
        AbortSignal: false,
        fetch: false,
        setTimeout: false,
        BUILD: false,
      },
    },
  },
);
