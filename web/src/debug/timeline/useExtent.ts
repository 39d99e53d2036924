// Tracks the first and last positions of a stream, or of the whole log, as it grows.

import { useEffect, useState } from "react";
import { useHost, useQuery } from "../../features/host/hooks";
import { isRefusal } from "../../core/tunnel/failure";
import { follow } from "../../core/tunnel/feed";

export function useExtent(stream?: string) {
  const { connection } = useHost();
  const { value, error } = useQuery("log.streams", { stream });
  const info = stream ? value?.streams[0] : undefined;
  const opened = stream ? info?.revision : value?.position;
  const [latest, setLatest] = useState(0);

  useEffect(() => {
    if (opened === undefined) return;
    let last = opened;
    return follow(connection, {
      method: "log.replay",
      params: () => ({ stream, from: last + 1, follow: true, cut: 0 }),
      value(batch) {
        last = batch.at(-1)?.[stream ? "revision" : "position"] ?? last;
        setLatest(last);
      },
    }).stop;
  }, [connection, stream, opened]);

  const extent = opened === undefined ? undefined : { first: info?.first ?? 1, last: Math.max(opened, latest) };
  return { extent, info, error, missing: isRefusal(error, "not_found") };
}
