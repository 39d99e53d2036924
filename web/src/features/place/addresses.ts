// Recognises the files of a workspace in links and in text.

export interface FilePlace {
  /** The path within the workspace. */
  path: string;
  line?: number;
}

/** What relative paths are resolved against. */
export interface Base {
  /** The workspace's absolute path. */
  root: string;
  /** The folder of the text's own file, within the workspace. */
  folder?: string;
}

/** `:42`, `:42:7`, `:42-50`, `#L42`, `#L42C7` or `#L42-L50`. */
const LINE = /(?::(\d{1,9})(?::\d+)?(?:[-–]\d+)?|#L(\d{1,9})(?:C\d+)?(?:-L?\d+(?:C\d+)?)?)$/;
/** Without a folder, only these names are taken for files. `db.internal:5432` is not one. */
const SOURCE =
  /(\.([cm]?[jt]sx?|json[cl]?|s?css|html?|xml|vue|svelte|mdx?|txt|py|rs|go|ya?ml|toml|ini|[ch](pp)?|cc|java|kts?|cs|rb|php|swift|scala|dart|lua|exs?|hs|zig|sql|(ba|z)?sh|proto|tf|lock|csv|log)|(^|\/)(Make|Docker)file)$/;
const PATH = /^[\p{L}\p{N}\p{M}_./@+()[\]$-]+$/u;
/** Longer words are not examined. */
const MAX_PATH = 1024;

/** Returns the path within the workspace, or `undefined` if it is outside. */
export function withinWorkspace(path: string, { root, folder = "" }: Base): string | undefined {
  const outer = root.split("/").filter(Boolean);
  const parts = path.startsWith("/") ? [] : [...outer, ...folder.split("/").filter(Boolean)];
  for (const part of path.split("/")) {
    if (part === "..") parts.pop();
    else if (part && part !== ".") parts.push(part);
  }
  return outer.every((part, index) => part === parts[index]) ? parts.slice(outer.length).join("/") : undefined;
}

function splitLine(text: string): FilePlace {
  const found = LINE.exec(text);
  return { path: text.slice(0, found?.index), line: Number(found?.[1] ?? found?.[2]) || undefined };
}

function decode(path: string): string {
  try {
    return decodeURIComponent(path);
  } catch {
    return path;
  }
}

/** The file that a link's or an image's destination names. */
export function linkedFile(destination: string, base: Base): FilePlace | undefined {
  if (destination.length > MAX_PATH) return undefined;
  const { path: address, line } = splitLine(destination.replace(/^file:\/\/(localhost)?(?=\/)/i, ""));
  const named = decode(address.replace(/[?#].*/s, ""));
  if (!named || /^([a-z][a-z\d+.-]*:|\/\/|~)/i.test(address) || /^(tel|sms):/i.test(destination)) return undefined;
  const path = withinWorkspace(named, base);
  return path === undefined ? undefined : { path, line };
}

/** The file that a word of prose, or a whole code span, names. Prose needs more evidence than code does. */
export function mentionedFile(word: string, base: Base, isCode: boolean): FilePlace | undefined {
  if (word.length > MAX_PATH) return undefined;
  const isAbsolute = word.startsWith(`${base.root}/`);
  if (word.startsWith("file://")) return linkedFile(word, base);
  const { path: named, line } = splitLine(word);
  if (!isAbsolute) {
    const isSource = SOURCE.test(named);
    const hasFolder = named.includes("/") && (isSource || /[^/]\.[a-z][a-z\d]{0,7}$/i.test(named));
    const isLikely = line ? isSource || hasFolder : isCode && hasFolder;
    // A first folder with a dot inside it is a web site, as in `github.com/a/b.ts`.
    if (!isLikely || !PATH.test(named) || /^([\w-]+\.)+[a-z]{2,}\//.test(named)) return undefined;
  }
  // A path in text is from the workspace's root, whichever file the text is in.
  const path = withinWorkspace(named, { root: base.root });
  return path ? { path, line } : undefined;
}

/** Splits prose into plain text and the files that it mentions. */
export function splitMentions(text: string, base: Base): (string | (FilePlace & { text: string }))[] {
  if (!/\/|[:L]\d/.test(text)) return [text];
  const parts = [];
  let at = 0;
  for (const { 0: found, index } of text.matchAll(/[^\s"'“”‘’<>,;—、。，：（）([][^\s"'“”‘’<>,;—、。，：（）]*/g)) {
    let length = found.length;
    while (length && ".:!?)]".includes(found.charAt(length - 1))) length--;
    const word = found.slice(0, length);
    const file = mentionedFile(word, base, false);
    if (!file) continue;
    parts.push(text.slice(at, index), { ...file, text: word });
    at = index + length;
  }
  return [...parts, text.slice(at)];
}
