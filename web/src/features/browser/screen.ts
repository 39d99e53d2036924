// Draws frames on the canvas, and applies its zoom and pan.

import { createStore } from "zustand/vanilla";
import type { Draw } from "./frames";
import { pageSizeOf, reveal, roomFor, scaleOf, constrainPan, type Point, type Size, type View } from "./view";

const NOTHING = { width: 1, height: 1 };

export const isTouchScreen = () => matchMedia("(pointer: coarse)").matches;

export class Screen {
  /** `tab` is the id of the tab that the canvas shows. */
  readonly state = createStore<{ tab?: number; room?: Size }>(() => ({}));
  /** The point of the page that was last pressed, which is where typing is likely to go. */
  pressed?: Point;
  private current: View = { page: NOTHING, stage: NOTHING, room: NOTHING, zoom: 1, x: 0, y: 0 };
  private canvas?: HTMLCanvasElement;

  /** Returns a function that unmounts the screen. */
  mount(stage: HTMLElement, canvas: HTMLCanvasElement): () => void {
    this.canvas = canvas;
    const observer = new ResizeObserver(() => this.measure({ width: stage.clientWidth, height: stage.clientHeight }));
    observer.observe(stage);
    return () => observer.disconnect();
  }

  get view(): View {
    return this.current;
  }

  show(view: View): void {
    this.current = view;
    Object.assign(this.canvas?.style ?? {}, {
      width: `${view.page.width * scaleOf(view)}px`,
      height: `${view.page.height * scaleOf(view)}px`,
      translate: `${view.x}px ${view.y}px`,
    });
  }

  readonly draw: Draw = async (frame, jpeg) => {
    // Skip a frame that cannot be decoded. The next one replaces it.
    const picture = await createImageBitmap(jpeg).catch(() => undefined);
    const { canvas } = this;
    if (!picture || !canvas) return;
    if (canvas.width !== picture.width) canvas.width = picture.width;
    if (canvas.height !== picture.height) canvas.height = picture.height;
    canvas.getContext("2d", { alpha: false })?.drawImage(picture, 0, 0);
    const { tab } = frame;
    const { width, height } = pageSizeOf(frame, picture);
    const { page } = this.view;
    picture.close();
    if (page.width !== width || page.height !== height) {
      this.show(constrainPan({ ...this.view, page: { width, height }, zoom: 1 }));
    }
    if (tab !== this.state.getState().tab) this.state.setState({ tab });
  };

  private measure(stage: Size): void {
    if (!stage.width || !stage.height) return;
    const typing = isTouchScreen() && Boolean(document.activeElement?.matches("input, textarea"));
    const room = roomFor(stage, this.view.room, typing);
    const view = constrainPan({ ...this.view, stage, room });
    this.show(room !== stage && this.pressed ? reveal(view, this.pressed) : view);
    this.state.setState({ room });
  }
}
