// The frame for a log that no host is running on: the Timeline, and nothing else.

import { lazy, Suspense } from "react";
import { Loading } from "../ui/Page";
import { ConnectionBanner } from "./Banners";
import { useRoute } from "../ui/useRoute";

export const TimelinePage = lazy(() => import("../debug/timeline/TimelinePage"));

const STREAMS = { page: "timeline" } as const;

export function Viewer() {
  const route = useRoute();
  return (
    <div className="shell">
      <ConnectionBanner />
      <div className="panes">
        <main>
          <Suspense fallback={<Loading />}>
            <TimelinePage route={route.page === "timeline" ? route : STREAMS} />
          </Suspense>
        </main>
      </div>
    </div>
  );
}
