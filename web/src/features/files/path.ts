// Functions on paths within a workspace. The workspace's root is "".

export const join = (folder: string, name: string) => (folder ? `${folder}/${name}` : name);
export const nameOf = (path: string) => path.slice(path.lastIndexOf("/") + 1);
export const folderOf = (path: string) => path.slice(0, Math.max(0, path.lastIndexOf("/")));
export const extensionOf = (path: string) => /\.([^./]+)$/.exec(path)?.[1]?.toLowerCase() ?? "";
export const isWithin = (path: string, outer: string) => path === outer || path.startsWith(`${outer}/`);

/** Raster image types, by extension. A blob of these types cannot run script, even when opened in its own tab. */
export const PICTURE_TYPES = new Map([
  ...["png", "jpeg", "gif", "webp", "avif", "bmp"].map((name) => [name, `image/${name}`] as const),
  ["jpg", "image/jpeg"],
  ["ico", "image/x-icon"],
]);

/** Returns the new location of `path` after `from` is renamed to `to`. */
export const moved = (path: string, from: string, to: string) =>
  isWithin(path, from) ? to + path.slice(from.length) : path;

/** Inserts `suffix` at the end of the file's name, before the extension. */
export const withSuffix = (path: string, suffix: string) =>
  path.replace(/(?<=[^/])(\.[^./]+)?$/, (end) => suffix + end);
