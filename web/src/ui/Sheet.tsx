// A modal dialog: a bottom sheet on a phone, and centred on a wide screen.

import { X } from "lucide-react";
import { useId, useLayoutEffect, useRef, useState, type MouseEvent, type ReactNode } from "react";
import { t } from "../core/i18n";
import { IconButton } from "./IconButton";
import { Problem } from "./Page";
import { useAction } from "./useAction";

const TEXT_FIELDS = "textarea, input[type=text]";

interface Props {
  title: string;
  onClose: () => void;
  children: ReactNode;
}

/** Safari lacks the `closedby` attribute, which would do this. The backdrop's events go to its dialog. */
function isOnBackdrop({ target, currentTarget, clientX, clientY }: MouseEvent): boolean {
  const { left, right, top, bottom } = currentTarget.getBoundingClientRect();
  return target === currentTarget && (clientX < left || clientX > right || clientY < top || clientY > bottom);
}

export function Sheet({ title, onClose, children }: Props) {
  const dialog = useRef<HTMLDialogElement>(null);
  const heading = useId();
  // Once something has been typed, a stray tap outside must not close the sheet and lose it.
  const [typed, setTyped] = useState(false);
  // Dragging from inside to outside, as when selecting text, also clicks the dialog.
  const pressedOutside = useRef(false);
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    element?.querySelector<HTMLElement>(TEXT_FIELDS)?.focus();
    // Closing the dialog before it is removed returns the focus to where it was.
    return () => element?.close();
  }, []);
  return (
    <dialog
      ref={dialog}
      aria-labelledby={heading}
      onClose={onClose}
      onPointerDown={(event) => (pressedOutside.current = isOnBackdrop(event))}
      onClick={(event) => !typed && pressedOutside.current && isOnBackdrop(event) && event.currentTarget.close()}
      onInput={({ target }) => target instanceof Element && target.matches(TEXT_FIELDS) && setTyped(true)}
    >
      <div className="stack">
        <header>
          <h2 id={heading} className="grow">
            {title}
          </h2>
          <IconButton icon={X} label={t("action.close")} onClick={onClose} />
        </header>
        {children}
      </div>
    </dialog>
  );
}

interface ConfirmProps extends Props {
  verb: string;
  act: () => Promise<unknown>;
  /** Extra content below the sentence. */
  more?: ReactNode;
}

export function Confirm({ verb, act, more, children, ...sheet }: ConfirmProps) {
  const { run, busy, error } = useAction();
  return (
    <Sheet {...sheet}>
      <p>{children}</p>
      {more}
      <Problem error={error} />
      <div className="actions fill">
        <button className="button" onClick={sheet.onClose}>
          {t("action.cancel")}
        </button>
        <button className="button danger" disabled={busy} onClick={() => run(() => act().then(sheet.onClose))}>
          {verb}
        </button>
      </div>
    </Sheet>
  );
}
