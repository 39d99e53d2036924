// Shows a formula as MathML. Its source shows until then, and stays if it cannot be converted.

import { useLayoutEffect, useMemo, useRef } from "react";
import { Renderer } from "../background/renderer";
import { useRendered } from "../background/useRendered";
import { t } from "../../core/i18n";
import { CopyButton } from "../../ui/Copy";
import "temml/dist/Temml-Local.css";

/** A longer formula is shown as its source. */
const MAX_FORMULA = 8_000;
const MATHML = "http://www.w3.org/1998/Math/MathML";

const renderer = new Renderer<{ display: boolean }, string>(
  () => new Worker(new URL("./formula.worker.ts", import.meta.url), { type: "module" }),
);

interface Props {
  tex: string;
  /** The formula with its delimiters. */
  raw: string;
  display: boolean;
}

export function Formula({ tex, raw, display }: Props) {
  const rendered = useRendered(renderer, { display }, tex.length > MAX_FORMULA ? undefined : tex);
  const markup = rendered?.text === tex ? rendered.result : null;
  const math = useMemo(() => markup && toElement(markup), [markup]);
  const holder = useRef<HTMLSpanElement>(null);
  useLayoutEffect(() => {
    if (math) holder.current?.replaceChildren(math);
  }, [math]);

  const source = <span className="verbatim">{raw.trim()}</span>;
  if (!display) return math ? <span key="math" className="formula" title={tex} ref={holder} /> : source;
  return (
    <span className="displayed">
      {math ? (
        <span
          key="math"
          className="formula"
          role="group"
          aria-label={t("markdown.formula")}
          tabIndex={0}
          ref={holder}
        />
      ) : (
        source
      )}
      <CopyButton text={tex} />
    </span>
  );
}

/** Parses the converter's output, and keeps only what is inert: no link, handler or id, and no HTML. */
function toElement(markup: string): Element | undefined {
  const parsed = new DOMParser().parseFromString(markup, "application/xml");
  if (parsed.querySelector("parsererror")) return undefined;
  for (const element of parsed.querySelectorAll("*")) {
    if (element.namespaceURI !== MATHML) element.remove();
    for (const name of element.getAttributeNames()) {
      if (/^(on.*|id|src|(.*:)?href)$/i.test(name)) element.removeAttribute(name);
    }
  }
  return parsed.firstElementChild ?? undefined;
}
