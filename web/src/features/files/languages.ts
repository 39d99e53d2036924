// Loads syntax highlighting on demand for the type of the open file.

import { HighlightStyle, StreamLanguage, syntaxHighlighting } from "@codemirror/language";
import type { Extension } from "@codemirror/state";
import { tags } from "@lezer/highlight";

const script = async (typescript: boolean, jsx: boolean) =>
  (await import("@codemirror/lang-javascript")).javascript({ typescript, jsx });
const clike = async (name: "cpp" | "java" | "kotlin" | "csharp") =>
  StreamLanguage.define((await import("@codemirror/legacy-modes/mode/clike"))[name]);

const LANGUAGES: [RegExp, () => Promise<Extension>][] = [
  [/\.([cm]?js|jsx)$/, () => script(false, true)],
  [/\.[cm]?ts$/, () => script(true, false)],
  [/\.tsx$/, () => script(true, true)],
  [/\.json[cl]?$/, async () => (await import("@codemirror/lang-json")).json()],
  [/\.css$/, async () => (await import("@codemirror/lang-css")).css()],
  [/\.(html?|svg|xml|vue|svelte)$/, async () => (await import("@codemirror/lang-html")).html()],
  [/\.(md|markdown)$/, async () => (await import("@codemirror/lang-markdown")).markdown()],
  [/\.pyi?$/, async () => (await import("@codemirror/lang-python")).python()],
  [/\.rs$/, async () => (await import("@codemirror/lang-rust")).rust()],
  [/\.go$/, async () => (await import("@codemirror/lang-go")).go()],
  [/\.ya?ml$/, async () => (await import("@codemirror/lang-yaml")).yaml()],
  [/\.([ch](pp)?|cc)$/, () => clike("cpp")],
  [/\.java$/, () => clike("java")],
  [/\.kts?$/, () => clike("kotlin")],
  [/\.cs$/, () => clike("csharp")],
  [/\.rb$/, async () => StreamLanguage.define((await import("@codemirror/legacy-modes/mode/ruby")).ruby)],
  [/\.toml$/, async () => StreamLanguage.define((await import("@codemirror/legacy-modes/mode/toml")).toml)],
  [/\.(ba|z)?sh$/, async () => StreamLanguage.define((await import("@codemirror/legacy-modes/mode/shell")).shell)],
];

const colours = HighlightStyle.define([
  { tag: [tags.keyword, tags.tagName, tags.link], color: "var(--link)" },
  { tag: [tags.string, tags.regexp, tags.monospace], color: "var(--calm)" },
  { tag: [tags.number, tags.bool, tags.atom, tags.null, tags.escape], color: "var(--danger)" },
  { tag: [tags.typeName, tags.className, tags.attributeName], color: "var(--caution)" },
  { tag: [tags.comment, tags.meta], color: "var(--soft)" },
  { tag: [tags.heading, tags.strong], fontWeight: "650" },
  { tag: tags.emphasis, fontStyle: "italic" },
]);

export async function languageOf(path: string): Promise<Extension> {
  const load = LANGUAGES.find(([pattern]) => pattern.test(path.toLowerCase()))?.[1];
  return load ? [await load(), syntaxHighlighting(colours)] : [];
}
