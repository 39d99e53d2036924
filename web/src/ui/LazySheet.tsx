// A sheet whose content is loaded when it opens. If that fails, the sheet says so and the page stays.

import { Suspense, type ComponentProps } from "react";
import { Boundary } from "./Boundary";
import { Loading } from "./Page";
import { Sheet } from "./Sheet";

export function LazySheet({ children, ...sheet }: ComponentProps<typeof Sheet>) {
  return (
    <Sheet {...sheet}>
      <Boundary>
        <Suspense fallback={<Loading />}>{children}</Suspense>
      </Boundary>
    </Sheet>
  );
}
