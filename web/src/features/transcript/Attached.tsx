// Shows an attachment in the transcript. Only a small image is fetched automatically.

import { base64 } from "@scure/base";
import { Image, LoaderCircle, Paperclip } from "lucide-react";
import { useState } from "react";
import { useHost, useOnline, useQuery } from "../host/hooks";
import { size } from "../../core/i18n/format";
import type { Attachment } from "../../core/protocol/types";
import { query } from "../../core/tunnel/calls";
import { download } from "../../ui/download";
import { Problem } from "../../ui/Page";
import { useAction } from "../../ui/useAction";
import { useTranscriptScope } from "./context";

const MAX_AUTO_FETCH = 256 << 10;
/** SVG is excluded, because it can contain script. */
const PICTURE = /^image\/(png|jpeg|gif|webp|avif)$/;

export function Attached({ attachment }: { attachment: Attachment }) {
  const { conversation, transcript } = useTranscriptScope();
  const params = { conversation, attachment: attachment.id };
  const picture = PICTURE.test(attachment.mime);
  const fetchesAtOnce = Boolean(transcript) && picture && attachment.size <= MAX_AUTO_FETCH;
  const [wanted, setWanted] = useState(fetchesAtOnce);
  const { value, error } = useQuery("attachment.get", wanted ? params : null);
  const { connection } = useHost();
  const online = useOnline();
  const { run, busy } = useAction("toast");

  async function save() {
    const file = value ?? (await query(connection, "attachment.get", params, new AbortController().signal));
    download(attachment.name, [base64.decode(file.data) as Uint8Array<ArrayBuffer>]);
  }

  return (
    <div className="attached">
      {value && <img src={`data:${attachment.mime};base64,${value.data}`} alt={attachment.name} />}
      <button
        className="chip"
        disabled={!transcript || busy || (!online && !value)}
        onClick={() => (picture && !wanted ? setWanted(true) : run(save))}
      >
        {busy || (wanted && !value && !error && online) ? (
          <LoaderCircle className="spin" />
        ) : picture ? (
          <Image />
        ) : (
          <Paperclip />
        )}
        <span className="clip">{attachment.name}</span>
        <span className="soft">{size(attachment.size)}</span>
      </button>
      <Problem error={error} />
    </div>
  );
}
