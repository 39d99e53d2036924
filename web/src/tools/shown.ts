// Tells a tool whether it is in view. It stays mounted when it is not, so that it keeps its place.

import { createContext, useContext } from "react";

export const ShownContext = createContext(true);

export const useToolShown = () => useContext(ShownContext);
