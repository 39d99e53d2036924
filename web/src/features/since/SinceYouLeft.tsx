// Shows the "Since you left" card while any open host has news. The card loads only then.

import { lazy, Suspense, useCallback, useSyncExternalStore } from "react";
import { Boundary } from "../../ui/Boundary";
import { useHostViews } from "../host/allHosts";

const Card = lazy(() => import("./Card"));

export function SinceYouLeft() {
  const views = useHostViews();
  const subscribe = useCallback(
    (changed: () => void) => {
      const stops = views.map(({ host }) => host.absence.news.subscribe(changed));
      return () => stops.forEach((stop) => stop());
    },
    [views],
  );
  const hasNews = useSyncExternalStore(subscribe, () => views.some(({ host }) => host.absence.news.getState().length));
  if (!hasNews) return null;
  return (
    <Boundary>
      <Suspense>
        <Card />
      </Suspense>
    </Boundary>
  );
}
