// A CodeMirror editor whose text is controlled by its props.

import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { bracketMatching, indentUnit, syntaxHighlighting } from "@codemirror/language";
import { search, searchKeymap } from "@codemirror/search";
import { Compartment, EditorState, StateEffect } from "@codemirror/state";
import {
  EditorView,
  highlightActiveLine,
  highlightActiveLineGutter,
  highlightSpecialChars,
  keymap,
  lineNumbers,
} from "@codemirror/view";
import { useEffectEvent, useLayoutEffect, useRef } from "react";
import { t } from "../../core/i18n";
import { changedSpan } from "../changes/patch";
import { highlighter, loadLanguage } from "../syntax/languages";
import { visibleControls } from "../../ui/visibleControls";
import { nameOf } from "./path";
import "../syntax/syntax.css";
import "./editor.css";

interface Props {
  path: string;
  /** The line to put the caret on. Each new object moves it again. */
  goal?: { line: number };
  text: string;
  readOnly: boolean;
  onType: (text: string) => void;
  onSave: () => void;
}

const lock = new Compartment();
const undo = new Compartment();

export default function Editor({ path, goal, text, readOnly, onType, onSave }: Props) {
  const parent = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(null);
  /**
   * The editor's current text. It distinguishes an echo of the user's typing from a new version of the file.
   */
  const currentText = useRef(text);
  const typed = useEffectEvent(onType);
  const save = useEffectEvent(onSave);

  useLayoutEffect(() => {
    const editor = new EditorView({
      parent: parent.current ?? undefined,
      doc: currentText.current,
      extensions: [
        // The host restores the file's own line endings. Splitting at a lone "\r" too would change the file.
        EditorState.lineSeparator.of("\n"),
        EditorView.clipboardInputFilter.of((pasted) => pasted.replaceAll("\r\n", "\n")),
        EditorState.phrases.of(t("files.editor", { returnObjects: true })),
        EditorView.contentAttributes.of({ "aria-label": visibleControls(nameOf(path)), tabindex: "0" }),
        EditorView.lineWrapping,
        indentUnit.of(/^(\t| {4}| {2})(?=\S)/m.exec(currentText.current)?.[1] ?? "  "),
        lock.of([]),
        lineNumbers(),
        highlightActiveLine(),
        highlightActiveLineGutter(),
        highlightSpecialChars(),
        syntaxHighlighting(highlighter),
        bracketMatching(),
        undo.of(history()),
        search({ top: true }),
        keymap.of([
          {
            key: "Mod-s",
            run() {
              save();
              return true;
            },
          },
          ...defaultKeymap,
          ...historyKeymap,
          ...searchKeymap,
          indentWithTab,
        ]),
        EditorView.updateListener.of(({ docChanged, state }) => {
          const now = docChanged ? state.doc.toString() : currentText.current;
          if (now === currentText.current) return;
          currentText.current = now;
          typed(now);
        }),
      ],
    });
    view.current = editor;
    loadLanguage(path).then(
      (language) => editor.dispatch({ effects: StateEffect.appendConfig.of(language ?? []) }),
      // If highlighting fails to load, the file can still be edited.
      () => undefined,
    );
    return () => editor.destroy();
  }, [path]);

  useLayoutEffect(() => {
    view.current?.dispatch({ effects: lock.reconfigure(EditorState.readOnly.of(readOnly)) });
  }, [path, readOnly]);

  // Replacing only what differs keeps the caret and the scroll where they are.
  useLayoutEffect(() => {
    const before = currentText.current;
    if (text === before) return;
    currentText.current = text;
    const { head, tail } = changedSpan(before, text);
    view.current?.dispatch({
      changes: { from: head, to: before.length - tail, insert: text.slice(head, text.length - tail) },
      effects: undo.reconfigure([]),
    });
    // Reset the undo history. Undoing past this point would remove someone else's changes, and the save would
    // report no conflict.
    view.current?.dispatch({ effects: undo.reconfigure(history()) });
  }, [text]);

  useLayoutEffect(() => {
    if (!goal || !view.current) return;
    const { doc } = view.current.state;
    const { from } = doc.line(Math.min(goal.line, doc.lines));
    view.current.dispatch({ selection: { anchor: from }, effects: EditorView.scrollIntoView(from, { y: "center" }) });
  }, [goal]);

  return <div className="editor" ref={parent} />;
}
