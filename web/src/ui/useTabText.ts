// Text state that survives a reload of this tab.

import { useState } from "react";
import { tab } from "../core/storage/tab";

export function useTabText(name: Parameters<typeof tab.get>[0]) {
  const [text, setText] = useState(() => tab.get(name) ?? "");
  function set(next: string) {
    setText(next);
    if (next) tab.set(name, next);
    else tab.clear(name);
  }
  return [text, set] as const;
}
