// Tracks something that a person asked for, until it has worked or failed.

import { useState } from "react";
import { explain } from "../core/i18n/explain";
import { toast } from "./Toasts";

/** With `"toast"`, a failure is announced, for controls that may be gone by then. */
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
