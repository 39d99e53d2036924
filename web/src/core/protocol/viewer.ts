// Detects the viewer that `daymark replay --web` serves, which offers only the `log.*` methods.

import type { Welcome } from "./types";

export const isViewer = (welcome?: Welcome) =>
  Boolean(welcome?.capabilities.length && welcome.capabilities.every((method) => method.startsWith("log.")));
