// Reads a chosen file a slice at a time.

import { t } from "../i18n";
import { LocalRefusal } from "./failure";

/** A slice of this size takes a few milliseconds to hash or encrypt. */
const SLICE = 512 << 10;

export async function* slices(file: Blob, from: number): AsyncGenerator<Uint8Array> {
  for (let at = from; at < file.size; at += SLICE) {
    // A browser refuses to read a file that has changed since it was chosen.
    const slice = await file
      .slice(at, at + SLICE)
      .arrayBuffer()
      .catch(unreadable);
    yield new Uint8Array(slice);
  }
}

function unreadable(): never {
  throw new LocalRefusal("changed", t("transfer.unreadable"));
}
