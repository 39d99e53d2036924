// Shows the sheet for a fork of this conversation, once one is requested.

import { lazy, Suspense, useEffect } from "react";
import type { Summary } from "../../core/protocol/types";
import { Boundary } from "../../ui/Boundary";
import { requestFork, useForkRequest } from "./request";

const ForkSheet = lazy(() => import("./ForkSheet"));

export function Forking({ source }: { source: Summary }) {
  const request = useForkRequest();
  useEffect(() => () => requestFork(), []);
  if (request?.conversation !== source.id) return null;
  return (
    <Boundary>
      <Suspense>
        <ForkSheet source={source} request={request} onClose={() => requestFork()} />
      </Suspense>
    </Boundary>
  );
}
