// Builds the client with relative URLs, so that it works under any path prefix.

import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { build, type Plugin } from "vite";
import { defineConfig } from "vitest/config";

/** The workers that draw colours, formulas and diagrams. They are large, so they are cached only once used. */
const ON_DEMAND = "assets/on-demand/";
/** The push worker needs a fixed path: browsers update it by its URL, and limit its scope to its folder. */
const WORKER_FILES: Record<string, string> = { push: "push-worker.js", "ticker.worker": "assets/[name]-[hash].js" };

/** Emits the service worker under a fixed name, with the list of this build's files prepended. */
function serviceWorker(): Plugin {
  return {
    name: "service-worker",
    enforce: "post",
    generateBundle(_, bundle) {
      const assets = Object.keys(bundle).filter((name) => name.startsWith("assets/"));
      const files = ["./", "icon.svg", ...assets.filter((name) => !name.startsWith(ON_DEMAND))];
      const id = createHash("sha256").update(assets.join()).digest("hex").slice(0, 16);
      const code = readFileSync(new URL("src/app/offline/service-worker.js", import.meta.url), "utf8");
      const source = `const BUILD = ${JSON.stringify({ id, files, onDemand: ON_DEMAND })};\n${code}`;
      this.emitFile({ type: "asset", fileName: "service-worker.js", source });
    },
  };
}

/** Builds `boot.ts` by itself, so that it shares no file with the client. */
async function bootScript(root: string): Promise<string> {
  const lib = { entry: "src/boot.ts", formats: ["iife" as const], name: "boot" };
  const built = await build({ configFile: false, root, logLevel: "warn", build: { lib, write: false } });
  const [script] = [built].flat().flatMap((result) => ("output" in result ? result.output : []));
  if (script?.type !== "chunk") throw new Error("boot.ts made no script.");
  return script.code.trim();
}

/**
 * Has `boot.ts` load every file, because it retries. It replaces the page's tags, and Vite's code that runs
 * before each dynamic import. `src/http/assets.rs` finds it by its id, to allow it in the page's policy.
 */
function boot(): Plugin {
  let root = "";
  return {
    name: "boot",
    apply: "build",
    enforce: "pre",
    configResolved: (config) => void (root = config.root),
    load: (id) =>
      id === "\0vite/preload-helper.js"
        ? "export const __vitePreload = (load, files, base) => window.loadFiles(files ?? [], base).then(load);"
        : undefined,
    transformIndexHtml: {
      order: "post",
      async handler(page) {
        const tags = /\s*<(?:script|link)\b[^>]*"(\.\/assets\/[^"]+)"[^>]*>(?:<\/script>)?/g;
        const [entry, ...files] = [...page.matchAll(tags)].map(([, file]) => file);
        const attrs = { id: "boot", "data-entry": entry, "data-files": files.join(" ") };
        const script = { tag: "script", attrs, children: await bootScript(root), injectTo: "body" as const };
        return { html: page.replaceAll(tags, ""), tags: [script] };
      },
    },
  };
}

export default defineConfig({
  base: "./",
  plugins: [boot(), serviceWorker()],
  worker: {
    // Only modules can be split, so that each language and each kind of diagram loads separately.
    format: "es",
    rolldownOptions: {
      output: {
        entryFileNames: ({ name }) => WORKER_FILES[name] ?? `${ON_DEMAND}[name]-[hash].js`,
        chunkFileNames: `${ON_DEMAND}[name]-[hash].js`,
      },
    },
  },
  build: {
    chunkSizeWarningLimit: 800,
    // Vite leaves out the imported file itself if it needs no other.
    modulePreload: {
      polyfill: false,
      resolveDependencies: (file, files, { hostType }) => (hostType === "js" ? [...new Set([file, ...files])] : files),
    },
    rolldownOptions: {
      input: { main: "index.html" },
      // Ignore "use client" directives. They matter only for server rendering, which is not used here.
      onLog: (level, log, print) => (log.code === "MODULE_LEVEL_DIRECTIVE" ? undefined : print(level, log)),
    },
  },
  // These tests run beside the Rust build, which can stall them for seconds.
  test: {
    include: ["src/**/*.test.{ts,tsx}"],
    testTimeout: 60_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 20_000 } },
  },
});
