// Tracks the busy and error state of an asynchronous action that the user started.

import { useState } from "react";
import { explain } from "../core/i18n/explain";
import { toast } from "./Toasts";

/** Pass `"toast"` to also show a failure as a toast, for a control that may be gone by then. */
export function useAction(report?: "toast") {
  const [state, setState] = useState<{ busy: boolean; error?: unknown }>({ busy: false });
  function run(work: () => Promise<unknown>): void {
    setState({ busy: true });
    work().then(
      () => setState({ busy: false }),
      (error: unknown) => {
        setState({ busy: false, error });
        if (report) toast(explain(error));
      },
    );
  }
  return { ...state, run };
}
