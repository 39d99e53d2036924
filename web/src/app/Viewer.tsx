// The layout for `daymark replay --web`, which serves a log without a host. It shows only the Timeline.

import { lazy, Suspense } from "react";
import { Loading } from "../ui/Page";
import { useRoute } from "../ui/useRoute";
import { ConnectionBanner } from "./Banners";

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
