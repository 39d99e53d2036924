// The React context that tells a text which workspace its paths and local addresses belong to.

import { createContext } from "react";
import type { Base } from "./addresses";
import type { Pictures } from "./pictures";

export interface Place extends Base {
  /** Missing if this device may not read files. `href` is the address of the Files tool. */
  files?: { href: string; open: (path: string, line?: number) => void; pictures: Pictures };
  /** Opens an address in the workspace's browser. Missing if this device may not use it. */
  browse?: (url: string) => void;
}

export const PlaceContext = createContext<Place | undefined>(undefined);
