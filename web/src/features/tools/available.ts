// Lists the tools that this device may use on this host.

import { useCan } from "../host/hooks";
import { TOOLS, type Tool } from "../../core/navigation/route";

export function useTools(): Tool[] {
  const allowed = {
    terminal: useCan("terminal.attach", "terminal"),
    files: useCan("file.list", "read"),
    changes: useCan("git.status", "read"),
    browser: useCan("browser.watch", "browser"),
  };
  return TOOLS.filter((tool) => allowed[tool]);
}
