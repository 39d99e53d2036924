// Shows a desk's current page on a canvas, with its overlays and the control bar below it.

import { ClipboardPaste, Keyboard as KeyboardIcon, Monitor } from "lucide-react";
import { useEffect, useRef, useState, type KeyboardEvent } from "react";
import { useStore } from "zustand";
import { t } from "../../core/i18n";
import { MAX_PAGE, MIN_PAGE } from "../../core/protocol/limits";
import type { BrowserInput } from "../../core/protocol/types";
import { useToolShown, useToolWatched } from "../tools/visibility";
import { IconButton } from "../../ui/IconButton";
import { toast } from "../../ui/Toasts";
import { usePaste } from "../../ui/usePaste";
import { Downloads } from "./Downloads";
import { Fields } from "./fields";
import type { Draw } from "./frames";
import { HoldBar } from "./HoldBar";
import { Keyboard } from "./keyboard";
import { Keys } from "./keys";
import { Notices, Placeholder } from "./Notices";
import { PageChooser } from "./PageChooser";
import { PageDialog } from "./PageDialog";
import { PageSignIn } from "./PageSignIn";
import { Pointer } from "./pointer";
import type { RemoteBrowser } from "./remote";
import { isTouchScreen, Screen } from "./screen";
import type { Browser } from "./useBrowser";
import { clamp } from "./view";

/** Under this width, a desktop page is too small to read. */
const NARROW = 860;
/** Debounce for resizes, so that dragging the window's edge resizes the remote page once. */
const RESIZE_DEBOUNCE = 200;

function createControls(remote: RemoteBrowser) {
  const screen = new Screen();
  const tooLong = () => remote.state.setState({ warning: "tooLong" });
  function point(input: BrowserInput) {
    if (input.type === "down" && !remote.state.getState().intent) toast(t("browser.watching"));
    remote.send(input);
  }
  const fields = new Fields(async () => (isTouchScreen() ? remote.fields() : []));
  const keyboard = new Keyboard({ send: remote.send, tooLong }, new Keys(isTouchScreen));
  const draw: Draw = (frame, jpeg) => {
    void fields.refresh();
    return screen.draw(frame, jpeg);
  };
  const pointer = new Pointer(screen, point, (at) => keyboard.tapped(fields.has(at)));
  return { screen, pointer, keyboard, fields, draw };
}

export function Stage({ browser }: { browser: Browser }) {
  const { remote, conversation, desk, driving, wanted } = browser;
  const [{ screen, pointer, keyboard, fields, draw }] = useState(() => createControls(remote));
  const { tab, room } = useStore(screen.state);
  const draft = useStore(keyboard.draft);
  const area = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const field = useRef<HTMLTextAreaElement>(null);
  const handBack = useRef<HTMLButtonElement>(null);

  useEffect(() => {
    if (!area.current || !canvas.current || !field.current) return;
    const controller = new AbortController();
    const { signal } = controller;
    signal.addEventListener("abort", screen.mount(area.current, canvas.current));
    pointer.listen(area.current, signal);
    keyboard.listen(field.current, signal);
    // Before any press, send the word that is still being composed.
    document.addEventListener("pointerdown", () => keyboard.commit(), { signal, capture: true });
    return () => controller.abort();
  }, [screen, pointer, keyboard]);

  const shown = useToolShown();
  const watched = useToolWatched();
  const [tries, setTries] = useState(0);
  useEffect(
    () => (watched ? remote.watch(conversation, draw) : undefined),
    [remote, conversation, draw, watched, tries],
  );
  useEffect(() => (shown ? () => remote.leave() : undefined), [remote, shown]);

  const [desktop, setDesktop] = useState<boolean>();
  const narrow = room !== undefined && room.width < NARROW;
  const fitted = desktop === undefined ? narrow : !desktop;
  useEffect(() => {
    const width = clamp(room?.width ?? 0, MIN_PAGE, MAX_PAGE);
    const height = clamp(room?.height ?? 0, MIN_PAGE, MAX_PAGE);
    const fit = () => remote.fit(fitted && width && height ? { width, height } : undefined);
    if (!driving) return fit();
    const timer = setTimeout(fit, RESIZE_DEBOUNCE);
    return () => clearTimeout(timer);
  }, [remote, room, fitted, driving]);

  // On a phone, focusing the field opens the keyboard, so only a tap on a field or the keyboard button does that.
  const [typing, setTyping] = useState(false);
  const focus = () => field.current?.focus({ preventScroll: true });
  const open = desk?.current != null;
  const live = open && tab !== undefined;
  const usable = driving && live && !desk.dialog && !desk.sign_in && !desk.chooser;
  useEffect(() => void fields.refresh(), [fields, usable]);
  useEffect(() => keyboard.clear(), [keyboard, driving, tab]);
  useEffect(() => {
    const writing = document.activeElement?.matches("input, textarea");
    if (usable && !isTouchScreen() && !writing) field.current?.focus({ preventScroll: true });
  }, [usable]);

  function leave(event: KeyboardEvent) {
    if (!event.ctrlKey || !event.shiftKey || event.key !== "ArrowUp") return;
    event.stopPropagation();
    handBack.current?.focus();
  }

  const [paste, pasteSheet] = usePaste((text) => keyboard.paste(text));
  return (
    <>
      <div className="browser-stage" onKeyDownCapture={leave}>
        <div
          ref={area}
          className="browser-page"
          data-live={live}
          onPointerDown={({ pointerType }) => pointerType === "mouse" && focus()}
        >
          <canvas ref={canvas} role="img" aria-label={t("browser.picture")} />
        </div>
        <textarea
          ref={field}
          className="browser-field"
          aria-label={t("browser.input")}
          autoCapitalize="none"
          autoComplete="off"
          autoCorrect="off"
          spellCheck={false}
          disabled={!wanted || !live}
          onFocus={() => setTyping(true)}
          onBlur={() => setTyping(false)}
          onSelect={({ currentTarget: it }) => draft || pinCaret(it)}
        />
        <p className="browser-exit">{t("browser.exit")}</p>
        {draft && <p className="browser-draft">{draft}</p>}
        {!live && <Placeholder browser={browser} open={open} />}
        <Downloads browser={browser} />
        {wanted && desk?.chooser && <PageChooser key={desk.chooser.id} chooser={desk.chooser} browser={browser} />}
        <PageSignIn browser={browser} />
        {desk?.dialog && <PageDialog key={JSON.stringify(desk.dialog)} dialog={desk.dialog} browser={browser} />}
        <Notices browser={browser} onRetry={() => setTries(tries + 1)} />
      </div>
      <HoldBar ref={handBack} browser={browser}>
        <IconButton
          className="when-touch"
          icon={KeyboardIcon}
          label={t("browser.keyboard")}
          aria-pressed={typing && wanted && live}
          disabled={!live}
          onClick={() => (document.activeElement === field.current ? field.current?.blur() : focus())}
        />
        <IconButton
          className="when-touch"
          icon={ClipboardPaste}
          label={t("keys.paste")}
          disabled={!usable}
          onClick={paste}
        />
        <IconButton
          icon={Monitor}
          label={t("browser.desktop")}
          aria-pressed={!fitted}
          onClick={() => setDesktop(fitted)}
        />
      </HoldBar>
      {pasteSheet}
    </>
  );
}

/**
 * Keeps the hidden field's caret at the end. A swipe on a phone's space bar moves it, and the remote page's
 * caret would not follow.
 */
function pinCaret(field: HTMLTextAreaElement): void {
  const end = field.value.length;
  if (field.selectionStart === field.selectionEnd && field.selectionEnd < end) field.setSelectionRange(end, end);
}
