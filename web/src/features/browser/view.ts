// Where a page lies on the stage that shows it, and which of its pixels a point is on.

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
  /** The stage with no on-screen keyboard over it. The page is fitted to this, so it keeps its scale. */
  room: Size;
  /** 1 shows the whole page. */
  zoom: number;
}

/** Stage pixels to a page pixel, when zoomed all the way in. */
const MAX_SCALE = 3;

export const clamp = (value: number, least: number, most: number) => Math.min(Math.max(value, least), most);

export const distance = (a: Point, b: Point) => Math.hypot(a.x - b.x, a.y - b.y);

const fitted = ({ page, room }: View) => Math.min(room.width / page.width, room.height / page.height, 1);

export const scaleOf = (view: View) => fitted(view) * view.zoom;

/** Leaves no gap beside a page that could fill it. One that cannot is centred, at the top. */
export function settle(view: View): View {
  const { page, stage } = view;
  const [spareX, spareY] = [stage.width - page.width * scaleOf(view), stage.height - page.height * scaleOf(view)];
  return { ...view, x: spareX > 0 ? spareX / 2 : clamp(view.x, spareX, 0), y: clamp(view.y, Math.min(spareY, 0), 0) };
}

/** Off the page, this is the nearest point on it. */
export function toPage(view: View, at: Point): Point & { inside: boolean } {
  const [x, y] = [(at.x - view.x) / scaleOf(view), (at.y - view.y) / scaleOf(view)];
  const { width, height } = view.page;
  return { x: clamp(x, 0, width - 1), y: clamp(y, 0, height - 1), inside: x >= 0 && x < width && y >= 0 && y < height };
}

/** What was under `from` ends up under `to`. */
export function zoom(view: View, factor: number, from: Point, to = from): View {
  const next = clamp(view.zoom * factor, 1, MAX_SCALE / fitted(view));
  const grown = next / view.zoom;
  return settle({ ...view, zoom: next, x: to.x - (from.x - view.x) * grown, y: to.y - (from.y - view.y) * grown });
}

/** Brings hidden parts into view first. The rest, in page pixels, is for the page itself to scroll. */
export function scroll(view: View, by: Point): { view: View; rest: Point } {
  const next = settle({ ...view, x: view.x - by.x, y: view.y - by.y });
  const scale = scaleOf(view);
  return { view: next, rest: { x: (by.x - (view.x - next.x)) / scale, y: (by.y - (view.y - next.y)) / scale } };
}

/** Brings a point of the page as near to the middle of the stage's height as it can go. */
export const reveal = (view: View, { y }: Point) => settle({ ...view, y: view.stage.height / 2 - y * scaleOf(view) });

/** No keyboard is lower than this. The bars around a stage grow by less as their words change. */
const KEYBOARD = 120;

/** A stage that loses that much height during typing is under a keyboard, and will get it back. */
export const roomFor = (stage: Size, room: Size, typing: boolean): Size =>
  typing && stage.width === room.width && stage.height < room.height - KEYBOARD ? room : stage;

/** The page that a picture is of. Just after a resize, the browser gives an old picture with the new size. */
export function pictured(said: Size, { width, height }: Size): Size {
  const sameShape = Math.abs((said.height * width) / said.width - height) <= 2;
  return sameShape ? { width: said.width, height: said.height } : { width, height };
}
