// A link that opens a file of the workspace, at a line if it has one.

import { useContext, type ReactNode } from "react";
import type { FilePlace } from "./addresses";
import { PlaceContext } from "./context";

export function FileLink({ path, line, children }: FilePlace & { children: ReactNode }) {
  const files = useContext(PlaceContext)?.files;
  if (!files) return children;
  return (
    <a
      href={files.href}
      title={line ? `${path}:${line}` : path}
      onClick={(event) => {
        event.preventDefault();
        files.open(path, line);
      }}
    >
      {children}
    </a>
  );
}
