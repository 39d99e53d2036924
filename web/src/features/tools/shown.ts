// Tells a tool whether it is in view. It stays mounted when it is not, so that it keeps its place.

import { createContext, useContext } from "react";
import { useVisible } from "../../ui/useVisible";

export const ShownContext = createContext(true);

export const useToolShown = () => useContext(ShownContext);

/** Whether it is shown in a page that is itself in view. */
export function useToolWatched(): boolean {
  const shown = useToolShown();
  return useVisible() && shown;
}
