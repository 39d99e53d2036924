// Knows where the remote page shows text fields. An iPhone raises its keyboard only during the tap itself, so
// there is no time to ask the host what was tapped.

import type { Area } from "../../core/protocol/types";
import type { Point } from "./view";

/** The least time between two requests, however many frames arrive. */
const REFRESH_INTERVAL = 200;

export class Fields {
  private areas: Area[] = [];
  private stale = false;
  private refreshing = false;

  constructor(private readonly request: () => Promise<Area[]>) {}

  has({ x, y }: Point): boolean {
    return this.areas.some((it) => x >= it.x && x <= it.x + it.width && y >= it.y && y <= it.y + it.height);
  }

  /** Call this whenever the page may have changed. The last call is always followed by a request. */
  async refresh(): Promise<void> {
    this.stale = true;
    if (this.refreshing) return;
    this.refreshing = true;
    while (this.stale) {
      this.stale = false;
      // Without an answer, the keyboard button still works.
      this.areas = await this.request().catch(() => []);
      await new Promise((resolve) => setTimeout(resolve, REFRESH_INTERVAL));
    }
    this.refreshing = false;
  }
}
