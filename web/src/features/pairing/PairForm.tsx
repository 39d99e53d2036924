// The form for giving an invitation, by scanning its QR code or by pasting its link.

import { ClipboardPaste, ScanLine } from "lucide-react";
import { lazy, Suspense, useState } from "react";
import { t } from "../../core/i18n";
import { readInvitation } from "../../core/protocol/invitation";
import type { Startup } from "../../core/sync/startup";
import { Command } from "../../ui/Copy";
import { Field } from "../../ui/Field";
import { Form } from "../../ui/Form";
import { Problem } from "../../ui/Page";

const Scanner = lazy(() => import("./Scanner"));

interface Props {
  startup: Startup;
  badLink?: boolean;
  /** Whether the screen offers another way to get access first. */
  secondary?: boolean;
}

export function PairForm({ startup, badLink = false, secondary }: Props) {
  const [link, setLink] = useState("");
  const [problem, setProblem] = useState<"bad" | "noClipboard" | undefined>(badLink ? "bad" : undefined);
  const [scanning, setScanning] = useState(false);
  function pair(text: string) {
    setScanning(false);
    if (readInvitation(text)) startup.begin(text);
    else setProblem("bad");
  }
  const paste = () => navigator.clipboard.readText().then(pair, () => setProblem("noClipboard"));
  return (
    <>
      <Form submit={() => pair(link)}>
        <p className="soft">{t(secondary ? "pair.orHint" : "pair.hint")}</p>
        <Command text="daymark pair" />
        {/* Browsers offer the camera and the clipboard only on a secure origin. */}
        {isSecureContext && (
          <div className="actions fill">
            <button type="button" className="button" onClick={() => setScanning(true)}>
              <ScanLine />
              {t("pair.scan")}
            </button>
            <button type="button" className="button" onClick={() => void paste()}>
              <ClipboardPaste />
              {t("pair.paste")}
            </button>
          </div>
        )}
        <Field
          label={t("pair.link")}
          inputMode="url"
          value={link}
          onChange={setLink}
          onPaste={({ clipboardData }) =>
            readInvitation(clipboardData.getData("text")) && pair(clipboardData.getData("text"))
          }
        />
        <Problem error={problem && t(`pair.${problem}`)} />
        <button className={secondary ? "button" : "button primary"}>{t("pair.go")}</button>
      </Form>
      <Suspense>{scanning && <Scanner onInvitation={pair} onClose={() => setScanning(false)} />}</Suspense>
    </>
  );
}
