// Answers the remote page's file chooser with files from this device.

import { useEffect, useId, useRef, useState } from "react";
import { t } from "../../core/i18n";
import { size } from "../../core/i18n/format";
import type { FileChooser } from "../../core/protocol/types";
import { isUncertain, Refusal } from "../../core/tunnel/failure";
import { Form } from "../../ui/Form";
import { Problem } from "../../ui/Page";
import type { Browser } from "./useBrowser";

const endsWithHold = (error: unknown) =>
  isUncertain(error) || (error instanceof Refusal && error.code === "not_holder");

export function PageChooser({ chooser, browser: { remote, driving } }: { chooser: FileChooser; browser: Browser }) {
  const { id, multiple, folder, accept } = chooser;
  const heading = useId();
  const input = useRef<HTMLInputElement>(null);
  const [files, setFiles] = useState<File[]>();
  const [sent, setSent] = useState(0);
  const [error, setError] = useState<unknown>();

  // A phone's native file picker hides this page, which ends the hold. The upload waits until the hold is
  // taken again.
  useEffect(() => {
    if (!files || !driving) return;
    const controller = new AbortController();
    remote.upload({ chooser: id, files, signal: controller.signal, progress: setSent }).catch((failure: unknown) => {
      if (controller.signal.aborted || endsWithHold(failure)) return;
      setFiles(undefined);
      setError(failure);
    });
    return () => controller.abort();
  }, [remote, id, files, driving]);

  function choose(field: HTMLInputElement) {
    if (field.files?.length) setFiles([...field.files]);
    setSent(0);
    setError(undefined);
    // Clear the field, or picking the same file again would fire no change event.
    field.value = "";
  }
  function cancel() {
    setFiles(undefined);
    remote.send({ type: "dismiss", id });
  }

  const kind = folder ? "folder" : multiple ? "files" : "file";
  const total = files?.reduce((sum, file) => sum + file.size, 0) ?? 0;
  const progress = t("transfer.progress", { done: size(sent), size: size(total) });
  return (
    <div className="page-dialog" onKeyDown={({ key }) => key === "Escape" && cancel()}>
      <Form role="alertdialog" aria-labelledby={heading} submit={() => input.current?.click()}>
        <h2 id={heading} className="heading">
          {t(`browser.asksFor.${kind}`)}
        </h2>
        <p className="soft">{files ? progress : t("browser.chooserHint")}</p>
        {files && <progress aria-label={t("browser.uploading")} max={total || 1} value={sent} />}
        <Problem error={error} />
        <input
          ref={input}
          type="file"
          hidden
          multiple={multiple}
          accept={accept}
          {...(folder && { webkitdirectory: "" })}
          onChange={({ target }) => choose(target)}
        />
        <div className="actions fill" data-guarded>
          <button type="button" className="button" disabled={!driving} onClick={cancel}>
            {t("action.cancel")}
          </button>
          <button className="button primary" autoFocus disabled={files !== undefined}>
            {t(files ? "browser.uploading" : "browser.choose")}
          </button>
        </div>
      </Form>
    </div>
  );
}
