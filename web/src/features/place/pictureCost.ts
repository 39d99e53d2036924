// Decides whether an image is cheap enough to draw without being asked. A small file can take minutes or gigabytes.

const MAX_PIXELS = 40e6;
/** The page draws an SVG on its own thread. */
const MAX_SVG = 256 << 10;

/** Reads the size from the image's header, which decodes no pixels. */
export function isCheapRaster(url: string): Promise<boolean> {
  return new Promise((resolve) => {
    const image = new Image();
    image.onload = () => resolve(image.naturalWidth * image.naturalHeight <= MAX_PIXELS);
    image.onerror = () => resolve(false);
    image.src = url;
  });
}

/** Filters are slow. Entities, and copies of copies, multiply the drawing at each level. */
export function isCheapSvg(text: string): boolean {
  if (text.length > MAX_SVG || text.includes("<!ENTITY")) return false;
  // Parsing a handler would not run it, but the browser would report it as a breach of the page's policy.
  if (/<script|\son[a-z]+\s*=/i.test(text)) return false;
  const svg = new DOMParser().parseFromString(text, "image/svg+xml");
  if (svg.querySelector("parsererror, filter, foreignObject, :is(pattern, mask, marker) use")) return false;
  return [...svg.querySelectorAll("use")].every((use) => {
    const original = svg.getElementById(use.href.baseVal.slice(1));
    return !original || (!original.matches("use") && !original.querySelector("use"));
  });
}
