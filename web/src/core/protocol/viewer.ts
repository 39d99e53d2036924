// Tells a host from the viewer that `daymark replay --web` serves, which has a log and nothing else.

import type { Welcome } from "./types";

export const isViewer = (welcome?: Welcome) =>
  Boolean(welcome?.capabilities.length && welcome.capabilities.every((method) => method.startsWith("log.")));
