// A link whose address came from a remote or from GitHub. Any address but HTTP or HTTPS stays text.

import { ExternalLink } from "lucide-react";
import type { ReactNode } from "react";

export function WebLink({ url, children }: { url: string | null; children: ReactNode }) {
  if (!url || !/^https?:\/\//.test(url)) return <span>{children}</span>;
  return (
    <a className="web-link" href={url} target="_blank" rel="noopener noreferrer">
      {children} <ExternalLink />
    </a>
  );
}
