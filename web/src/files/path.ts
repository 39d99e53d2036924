// Paths within a workspace, whose root is "".

export const join = (folder: string, name: string) => (folder ? `${folder}/${name}` : name);
export const nameOf = (path: string) => path.slice(path.lastIndexOf("/") + 1);
export const folderOf = (path: string) => path.slice(0, Math.max(0, path.lastIndexOf("/")));
export const extensionOf = (path: string) => /\.([^./]+)$/.exec(path)?.[1]?.toLowerCase() ?? "";
export const isWithin = (path: string, outer: string) => path === outer || path.startsWith(`${outer}/`);

/** Where `path` is once `from` has been renamed `to`. */
export const moved = (path: string, from: string, to: string) =>
  isWithin(path, from) ? to + path.slice(from.length) : path;

/** Control characters become their pictures, and those that reorder text their codes, so no name reads as another. */
export const legible = (text: string) =>
  text
    // eslint-disable-next-line no-control-regex -- They are what it looks for.
    .replace(/[\0-\x08\n-\x1f]/g, (found) => String.fromCharCode(0x2400 + found.charCodeAt(0)))
    .replace(/[\u200b\u202a-\u202e\u2066-\u2069]/g, (found) => `\\u${found.charCodeAt(0).toString(16)}`);
