// Builds the client with relative URLs, so that it works under any path prefix.

import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import type { Plugin } from "vite";
import { defineConfig } from "vitest/config";

/** Emits the service worker under a fixed name, with the list of this build's files prepended. */
function serviceWorker(): Plugin {
  return {
    name: "service-worker",
    enforce: "post",
    generateBundle(_, bundle) {
      const files = ["./", "icon.svg", ...Object.keys(bundle).filter((name) => name.startsWith("assets/"))];
      const id = createHash("sha256").update(files.join()).digest("hex").slice(0, 16);
      const code = readFileSync(new URL("src/app/offline/service-worker.js", import.meta.url), "utf8");
      const source = `const BUILD = ${JSON.stringify({ id, files })};\n${code}`;
      this.emitFile({ type: "asset", fileName: "service-worker.js", source });
    },
  };
}

/** Adds `boot.ts` to the page ahead of the client. Vite would merge the two if both were in `index.html`. */
function boot(): Plugin {
  return {
    name: "boot",
    transformIndexHtml(_, { bundle = {} }) {
      const first = Object.values(bundle).filter(
        (file) => file.type === "chunk" && file.isEntry && file.name === "boot",
      );
      return first.map(({ fileName }) => ({
        tag: "script",
        attrs: { type: "module", src: `./${fileName}` },
        injectTo: "head-prepend",
      }));
    },
  };
}

export default defineConfig({
  base: "./",
  plugins: [boot(), serviceWorker()],
  worker: {
    // The push worker needs a fixed path: browsers update it by its URL, and limit its scope to its folder.
    rolldownOptions: {
      output: { entryFileNames: ({ name }) => (name === "push" ? "push-worker.js" : "assets/[name]-[hash].js") },
    },
  },
  build: {
    chunkSizeWarningLimit: 800,
    rolldownOptions: {
      input: { main: "index.html", boot: "src/boot.ts" },
      // Ignore "use client" directives. They matter only for server rendering, which is not used here.
      onLog: (level, log, print) => (log.code === "MODULE_LEVEL_DIRECTIVE" ? undefined : print(level, log)),
    },
  },
  test: { include: ["src/**/*.test.{ts,tsx}"] },
});
