// The languages that have syntax colours, in the editor, in code blocks and in diffs. Each is loaded on demand.

import { LanguageSupport, StreamLanguage, type StreamParser } from "@codemirror/language";
import { tagHighlighter, tags, type Tag } from "@lezer/highlight";
import { classOf, type Colour } from "./styles";

const mode = (parser: StreamParser<unknown>) => new LanguageSupport(StreamLanguage.define(parser));
const script = async (typescript: boolean, jsx: boolean) =>
  (await import("@codemirror/lang-javascript")).javascript({ typescript, jsx });
const clike = async (name: "cpp" | "java" | "kotlin" | "csharp" | "scala" | "dart" | "objectiveC") =>
  mode((await import("@codemirror/legacy-modes/mode/clike"))[name]);

/** Each language's extensions, and the names that a code fence may give it. */
const LANGUAGES: [string, () => Promise<LanguageSupport>][] = [
  ["js cjs mjs jsx javascript node", () => script(false, true)],
  ["ts cts mts typescript", () => script(true, false)],
  ["tsx", () => script(true, true)],
  ["json", async () => (await import("@codemirror/lang-json")).json()],
  // The strict parser above knows no comments, and stops after one value.
  ["jsonc jsonl json5 ndjson", async () => mode((await import("@codemirror/legacy-modes/mode/javascript")).json)],
  ["css", async () => (await import("@codemirror/lang-css")).css()],
  ["scss less", async () => mode((await import("@codemirror/legacy-modes/mode/css")).sCSS)],
  ["html htm svg xml vue svelte", async () => (await import("@codemirror/lang-html")).html()],
  ["md markdown", async () => (await import("@codemirror/lang-markdown")).markdown()],
  ["py pyi python python3", async () => (await import("@codemirror/lang-python")).python()],
  ["rs rust", async () => (await import("@codemirror/lang-rust")).rust()],
  ["go golang", async () => (await import("@codemirror/lang-go")).go()],
  ["yml yaml", async () => (await import("@codemirror/lang-yaml")).yaml()],
  ["c h cc cpp cxx hpp c++", () => clike("cpp")],
  // PHP is close enough to Java for its strings, comments and most keywords.
  ["java php", () => clike("java")],
  ["kt kts kotlin", () => clike("kotlin")],
  ["cs csharp c#", () => clike("csharp")],
  ["scala", () => clike("scala")],
  ["dart", () => clike("dart")],
  ["mm objc objective-c", () => clike("objectiveC")],
  ["rb ruby gemfile rakefile", async () => mode((await import("@codemirror/legacy-modes/mode/ruby")).ruby)],
  ["toml", async () => mode((await import("@codemirror/legacy-modes/mode/toml")).toml)],
  [
    "sh bash zsh shell console makefile make",
    async () => mode((await import("@codemirror/legacy-modes/mode/shell")).shell),
  ],
  ["ps1 powershell pwsh", async () => mode((await import("@codemirror/legacy-modes/mode/powershell")).powerShell)],
  ["sql mysql postgresql sqlite", async () => mode((await import("@codemirror/legacy-modes/mode/sql")).pgSQL)],
  ["swift", async () => mode((await import("@codemirror/legacy-modes/mode/swift")).swift)],
  ["lua", async () => mode((await import("@codemirror/legacy-modes/mode/lua")).lua)],
  ["r", async () => mode((await import("@codemirror/legacy-modes/mode/r")).r)],
  ["pl perl", async () => mode((await import("@codemirror/legacy-modes/mode/perl")).perl)],
  ["hs haskell", async () => mode((await import("@codemirror/legacy-modes/mode/haskell")).haskell)],
  ["proto protobuf", async () => mode((await import("@codemirror/legacy-modes/mode/protobuf")).protobuf)],
  ["tex latex", async () => mode((await import("@codemirror/legacy-modes/mode/stex")).stex)],
  ["dockerfile docker", async () => mode((await import("@codemirror/legacy-modes/mode/dockerfile")).dockerFile)],
  ["ini env properties", async () => mode((await import("@codemirror/legacy-modes/mode/properties")).properties)],
  ["diff patch", async () => mode((await import("@codemirror/legacy-modes/mode/diff")).diff)],
];

/** `name` is a language's name or a file's path. */
export async function loadLanguage(name: string): Promise<LanguageSupport | undefined> {
  const last = name.toLowerCase().split(/[./]/).at(-1) ?? "";
  return LANGUAGES.find(([names]) => names.split(" ").includes(last))?.[1]();
}

const TAGS: [Colour, Tag[]][] = [
  ["keyword", [tags.keyword, tags.tagName, tags.link]],
  ["string", [tags.string, tags.regexp, tags.monospace, tags.inserted]],
  ["literal", [tags.number, tags.bool, tags.atom, tags.null, tags.escape, tags.deleted]],
  ["type", [tags.typeName, tags.className, tags.attributeName, tags.definition(tags.propertyName)]],
  ["comment", [tags.comment, tags.meta]],
  [
    "function",
    [
      tags.function(tags.variableName),
      tags.function(tags.propertyName),
      tags.standard(tags.variableName),
      tags.macroName,
    ],
  ],
  ["strong", [tags.heading, tags.strong]],
  ["emphasis", [tags.emphasis]],
];

export const highlighter = tagHighlighter(TAGS.map(([colour, tag]) => ({ tag, class: classOf(colour) })));
