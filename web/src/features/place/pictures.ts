// Fetches the images of a workspace that texts show, one at a time, and keeps the latest.

import { extensionOf, PICTURE_TYPES } from "../files/path";
import { receive } from "../transfers/receive";
import { BlobSink } from "../transfers/sinks";
import type { WorkspaceId } from "../../core/protocol/types";
import { query } from "../../core/tunnel/calls";
import type { Connection } from "../../core/tunnel/connection";
import { isCheapRaster, isCheapSvg } from "./pictureCost";

/** A larger image is only linked. The link opens it in the Files tool. */
const MAX_SHOWN = 2 << 20;
/** The total size of the images that are kept, since the transcript mounts its rows again and again. */
const MAX_KEPT = 16 << 20;

/** A raster image has a blob URL. An SVG has none, because its script would run if it were opened in a tab. */
export type Picture = { version: string | null; size: number } & ({ url: string } | { svg: string });

export const isShowable = (path: string) => PICTURE_TYPES.has(extensionOf(path)) || extensionOf(path) === "svg";

async function toDrawing(bytes: Blob, rasterType?: string) {
  if (!rasterType) {
    const svg = await bytes.text();
    return isCheapSvg(svg) ? { svg } : undefined;
  }
  const url = URL.createObjectURL(new Blob([bytes], { type: rasterType }));
  if (await isCheapRaster(url)) return { url };
  URL.revokeObjectURL(url);
  return undefined;
}

export class Pictures {
  private readonly kept = new Map<string, Picture>();
  private queue: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly connection: Connection,
    private readonly workspace: WorkspaceId,
  ) {}

  /** The image as it was last fetched. */
  known(path: string): Picture | undefined {
    return this.kept.get(path);
  }

  /** Returns the image as it is now, or `undefined` if it is too large or too costly to draw. */
  load(path: string, signal: AbortSignal): Promise<Picture | undefined> {
    const loaded = this.queue.then(() => this.fetch(path, signal));
    this.queue = loaded.catch(() => undefined);
    return loaded;
  }

  clear(): void {
    for (const path of this.kept.keys()) this.drop(path);
  }

  private async fetch(path: string, signal: AbortSignal): Promise<Picture | undefined> {
    signal.throwIfAborted();
    const source = { workspace: this.workspace, path };
    const { version, size } = await query(this.connection, "file.stat", source, signal);
    if (size > MAX_SHOWN) return undefined;
    if (this.known(path)?.version === version) return this.known(path);
    const sink = new BlobSink(MAX_SHOWN);
    await receive(this.connection, source, sink, signal);
    const drawing = await toDrawing(sink.take(), PICTURE_TYPES.get(extensionOf(path)));
    if (!drawing) return undefined;
    this.keep(path, { version, size, ...drawing });
    // The text may have been closed meanwhile, and its images cleared.
    if (signal.aborted) this.drop(path);
    return this.known(path);
  }

  private keep(path: string, picture: Picture): void {
    this.drop(path);
    this.kept.set(path, picture);
    let total = [...this.kept.values()].reduce((sum, { size }) => sum + size, 0);
    for (const [oldest, { size }] of this.kept) {
      if (total <= MAX_KEPT) break;
      this.drop(oldest);
      total -= size;
    }
  }

  private drop(path: string): void {
    const picture = this.known(path);
    if (picture && "url" in picture) URL.revokeObjectURL(picture.url);
    this.kept.delete(path);
  }
}
