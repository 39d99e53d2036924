// Holds the layout of `src`: imports run down the layers, never in a cycle, and `core` has no React.

import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import ts from "typescript";
import { expect, test } from "vitest";

/** The top folders, lowest first. A file may import from its own layer and from those before it. */
const LAYERS = ["core", "ui", "features", "debug", "app"];
/** The only parts of `core` that `ui` may import. The rest is about hosts. */
const CORE_FOR_UI = /^core\/(i18n\/|navigation\/|storage\/tab\.ts$)/;
/** React, and the packages that import it. `zustand/vanilla` does not. */
const REACT = /^(react(-dom)?(\/.*)?|lucide-react|virtua|zustand)$/;

const ROOT = import.meta.dirname;
const files = readdirSync(ROOT, { recursive: true, encoding: "utf8" }).filter((file) => /\.(tsx?|js)$/.test(file));

/** Returns a source file's path from `src`. For a package or a style sheet, it returns the specifier. */
function resolve(from: string, specifier: string): string {
  if (!specifier.startsWith(".")) return specifier;
  const path = join(dirname(from), specifier.replace(/\?.*/, ""));
  const candidates = [path, `${path}.ts`, `${path}.tsx`, join(path, "index.ts")];
  return candidates.find((candidate) => files.includes(candidate)) ?? path;
}

/** What each file imports, including types and dynamic imports. */
const imports = new Map(
  files.map((file) => {
    const { importedFiles } = ts.preProcessFile(readFileSync(join(ROOT, file), "utf8"));
    return [file, importedFiles.map(({ fileName }) => resolve(file, fileName))];
  }),
);

const findImports = (matches: (from: string, to: string) => boolean) =>
  [...imports].flatMap(([from, all]) => all.filter((to) => matches(from, to)).map((to) => `${from} -> ${to}`));

const folderOf = (file: string) => file.split("/")[0] ?? "";
const isTest = (file: string) => /\.test\.tsx?$/.test(file) || folderOf(file) === "testing";

/** The entry points at the top of `src` belong to `app`. */
const layerOf = (file: string) => LAYERS.indexOf(imports.has(file) && !file.includes("/") ? "app" : folderOf(file));

test("every file is in a layer", () => {
  expect(imports.get("main.tsx")).toContain("app/App.tsx");
  expect(files.filter((file) => !isTest(file) && layerOf(file) < 0)).toEqual([]);
});

test("no file imports from a higher layer", () => {
  expect(findImports((from, to) => folderOf(from) !== "testing" && layerOf(to) > layerOf(from))).toEqual([]);
});

test("only tests import test code", () => {
  expect(findImports((from, to) => !isTest(from) && isTest(to))).toEqual([]);
});

test("ui knows nothing of the host", () => {
  const knowsHost = (from: string, to: string) =>
    folderOf(from) === "ui" && folderOf(to) === "core" && !CORE_FOR_UI.test(to);
  expect(findImports(knowsHost)).toEqual([]);
});

test("core has no React", () => {
  expect(files.filter((file) => folderOf(file) === "core" && file.endsWith(".tsx"))).toEqual([]);
  expect(findImports((from, to) => folderOf(from) === "core" && REACT.test(to))).toEqual([]);
});

test("no imports run in a cycle", () => {
  const cycles: string[] = [];
  const finished = new Set<string>();
  function visit(file: string, path: string[]): void {
    if (path.includes(file)) {
      cycles.push([...path.slice(path.indexOf(file)), file].join(" -> "));
    } else if (!finished.has(file)) {
      for (const next of imports.get(file) ?? []) visit(next, [...path, file]);
      finished.add(file);
    }
  }
  for (const file of files) visit(file, []);
  expect(cycles).toEqual([]);
});
