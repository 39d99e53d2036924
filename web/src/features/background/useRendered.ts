// The hook through which a component gets a text rendered in a worker.

import { useEffect, useRef, useState } from "react";
import type { Renderer } from "./renderer";

/** A growing text is rendered again after a millisecond for each this many characters, to spare the battery. */
const CHARACTERS_PER_MS = 100;
/** How long to wait before trying again to load a worker's files. */
const RETRY_AFTER = 10_000;

interface Rendered<Result> {
  text: string;
  /** `null` if the text cannot be rendered. */
  result: Result | null;
}

/**
 * Returns the latest result, which is for an earlier text until the worker catches up. An undefined `text`
 * is not rendered.
 */
export function useRendered<Options, Result extends { length: number }>(
  renderer: Renderer<Options, Result>,
  options: Options,
  text: string | undefined,
): Rendered<Result> | undefined {
  // A row that is mounted again has its result, and so its height, at once.
  const [rendered, setRendered] = useState(() => {
    if (text === undefined) return undefined;
    const result = renderer.cached({ options, text });
    return result === undefined ? undefined : { text, result };
  });
  const notBefore = useRef(0);
  const json = JSON.stringify(options);
  // A text that could not be rendered would only take as long again each time that it grows.
  const failed = rendered?.result === null && text !== rendered.text && text?.startsWith(rendered.text);
  useEffect(() => {
    if (text === undefined || failed) return;
    let current = true;
    let withdraw: (() => void) | undefined;
    let timer: ReturnType<typeof setTimeout> | undefined;
    const done = (result: Result | null | undefined) => {
      if (result !== undefined) {
        setRendered((last) => (last?.text === text && last.result === result ? last : { text, result }));
      } else if (current) timer = setTimeout(request, RETRY_AFTER);
    };
    const request = () => {
      notBefore.current = performance.now() + text.length / CHARACTERS_PER_MS;
      withdraw = renderer.render({ options: JSON.parse(json) as Options, text }, done);
    };
    const wait = notBefore.current - performance.now();
    if (wait > 0) timer = setTimeout(request, wait);
    else request();
    return () => {
      current = false;
      clearTimeout(timer);
      withdraw?.();
    };
  }, [renderer, json, text, failed]);
  return text === undefined ? undefined : rendered;
}
