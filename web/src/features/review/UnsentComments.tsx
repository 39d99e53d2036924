// Shows a conversation's unsent review comments outside the Changes panel, so that they are not forgotten.

import { lazy, Suspense, useState } from "react";
import type { ConversationId } from "../../core/protocol/types";
import { useRoute } from "../../ui/useRoute";
import { useComments } from "./useReviews";

const CommentsBar = lazy(() => import("./CommentsBar"));

export function UnsentComments(props: { conversation: ConversationId; gone?: boolean }) {
  const route = useRoute();
  const hasComments = useComments(props.conversation).length > 0;
  // Once loaded, the bar stays mounted, because its sheet may be open while the last comment is retyped.
  const [needed, setNeeded] = useState(false);
  if (hasComments && !needed) setNeeded(true);
  const isInPanel = !props.gone && route.page === "conversation" && route.tool === "changes";
  return (
    needed &&
    !isInPanel && (
      <Suspense>
        <CommentsBar {...props} />
      </Suspense>
    )
  );
}
