// Geometry for showing a remote page on the stage: scale, pan, and conversion to page coordinates.

export interface Size {
  width: number;
  height: number;
}

export interface Point {
  x: number;
  y: number;
}

/** `x` and `y` are the page's top left corner, in the stage's pixels. */
export interface View extends Point {
  page: Size;
  stage: Size;
  /**
   * The stage's size without an on-screen keyboard. The page is fitted to this, so the keyboard does not
   * rescale it.
   */
  room: Size;
  /** The zoom factor, where 1 shows the whole page. */
  zoom: number;
}

/** Stage pixels per page pixel at the greatest zoom. */
const MAX_SCALE = 3;

export const clamp = (value: number, least: number, most: number) => Math.min(Math.max(value, least), most);

export const distance = (a: Point, b: Point) => Math.hypot(a.x - b.x, a.y - b.y);

const fitted = ({ page, room }: View) => Math.min(room.width / page.width, room.height / page.height, 1);

export const scaleOf = (view: View) => fitted(view) * view.zoom;

/** Limits the pan so that no gap shows beside the page. A smaller page is centred at the top. */
export function constrainPan(view: View): View {
  const { page, stage } = view;
  const spareX = stage.width - page.width * scaleOf(view);
  const spareY = stage.height - page.height * scaleOf(view);
  return { ...view, x: spareX > 0 ? spareX / 2 : clamp(view.x, spareX, 0), y: clamp(view.y, Math.min(spareY, 0), 0) };
}

/** Converts a stage point to page coordinates. A point off the page maps to the nearest point on it. */
export function toPage(view: View, at: Point): Point & { inside: boolean } {
  const x = (at.x - view.x) / scaleOf(view);
  const y = (at.y - view.y) / scaleOf(view);
  const { width, height } = view.page;
  return { x: clamp(x, 0, width - 1), y: clamp(y, 0, height - 1), inside: x >= 0 && x < width && y >= 0 && y < height };
}

/** Zooms by `factor`, so that the content under `from` ends up under `to`. */
export function zoom(view: View, factor: number, from: Point, to = from): View {
  const next = clamp(view.zoom * factor, 1, MAX_SCALE / fitted(view));
  const grown = next / view.zoom;
  return constrainPan({
    ...view,
    zoom: next,
    x: to.x - (from.x - view.x) * grown,
    y: to.y - (from.y - view.y) * grown,
  });
}

/** Pans the view first, and returns the remaining distance, in page pixels, for the page to scroll. */
export function scroll(view: View, by: Point): { view: View; rest: Point } {
  const next = constrainPan({ ...view, x: view.x - by.x, y: view.y - by.y });
  const scale = scaleOf(view);
  return { view: next, rest: { x: (by.x - (view.x - next.x)) / scale, y: (by.y - (view.y - next.y)) / scale } };
}

/** Pans so that a point of the page is as near as possible to the stage's vertical centre. */
export const reveal = (view: View, { y }: Point) =>
  constrainPan({ ...view, y: view.stage.height / 2 - y * scaleOf(view) });

/**
 * The least height of an on-screen keyboard. The bars around the stage grow by less when their text changes.
 */
const MIN_KEYBOARD_HEIGHT = 120;

/** Keeps the previous size if the stage shrank by a keyboard's height during typing, as that is temporary. */
export const roomFor = (stage: Size, room: Size, typing: boolean): Size =>
  typing && stage.width === room.width && stage.height < room.height - MIN_KEYBOARD_HEIGHT ? room : stage;

/**
 * Returns the size of the page that a picture shows. Just after a resize, the browser reports the new size
 * with an old picture, so the picture's own size is used when the shapes differ.
 */
export function pageSizeOf(reported: Size, { width, height }: Size): Size {
  const sameShape = Math.abs((reported.height * width) / reported.width - height) <= 2;
  return sameShape ? { width: reported.width, height: reported.height } : { width, height };
}
