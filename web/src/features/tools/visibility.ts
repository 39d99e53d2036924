// Tells a tool whether it is visible. A hidden tool stays mounted, so that it keeps its state.

import { createContext, useContext } from "react";
import { useVisible } from "../../ui/useVisible";

export const ShownContext = createContext(true);

export const useToolShown = () => useContext(ShownContext);

/** Whether the tool is shown and the browser tab is visible. */
export function useToolWatched(): boolean {
  const shown = useToolShown();
  return useVisible() && shown;
}
