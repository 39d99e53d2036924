// Destinations for a download: a file that the user picks, or else a Blob.

import { t } from "../../core/i18n";
import { size } from "../../core/i18n/format";
import { LocalRefusal } from "../../core/tunnel/failure";
import { download } from "../../ui/download";

/** Browsers limit Blob storage, and give no useful error beyond the limit. */
const MAX_BLOB = 2 * 2 ** 30;
/** Bytes become a Blob in parts of this size, which the browser may move to disk. */
const PART = 4 << 20;

export interface Sink {
  /** Throws if a file of this size will not fit. */
  expect?(size: number): void;
  write(bytes: Uint8Array): Promise<void> | void;
}

interface Destination extends Sink {
  keep(): Promise<void> | void;
  /** Discards the data, unless `keep` has saved it. */
  release(): Promise<void> | void;
}

export class BlobSink implements Sink {
  private parts: Blob[] = [];
  private chunks: Uint8Array<ArrayBuffer>[] = [];
  private length = 0;

  constructor(private readonly limit: number) {}

  expect(length: number): void {
    if (length > this.limit) throw new LocalRefusal("too_large", t("transfer.tooLarge", { limit: size(this.limit) }));
  }

  write(bytes: Uint8Array): void {
    this.expect(this.length + bytes.length);
    this.length += bytes.length;
    this.chunks.push(bytes.slice());
    if (this.length >= (this.parts.length + 1) * PART) this.parts.push(new Blob(this.chunks.splice(0)));
  }

  /** Returns the content and empties the sink. */
  take(): Blob {
    return new Blob([...this.parts.splice(0), ...this.chunks.splice(0)]);
  }
}

declare global {
  interface Window {
    showSaveFilePicker?(options: { suggestedName: string }): Promise<FileSystemFileHandle>;
  }
}

/** Returns `undefined` if the user cancels the picker. */
export async function chooseDestination(name: string): Promise<Destination | undefined> {
  try {
    const handle = await window.showSaveFilePicker?.({ suggestedName: name });
    if (handle) return onDisk(await handle.createWritable());
  } catch (error) {
    // Any other failure means that the browser has disabled the picker, so fall back to a Blob.
    if (error instanceof DOMException && error.name === "AbortError") return undefined;
  }
  return inBrowser(name);
}

/** The browser writes to a temporary file, and replaces the real one only when the stream is closed. */
function onDisk(stream: FileSystemWritableFileStream): Destination {
  return {
    write: (bytes) => stream.write(bytes.slice()),
    keep: () => stream.close(),
    release: () => stream.abort().catch(() => undefined),
  };
}

function inBrowser(name: string): Destination {
  const sink = new BlobSink(MAX_BLOB);
  return {
    expect: (length) => sink.expect(length),
    write: (bytes) => sink.write(bytes),
    keep: () => download(name, [sink.take()]),
    release: () => void sink.take(),
  };
}
