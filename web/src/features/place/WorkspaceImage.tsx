// Shows an image of the workspace inside a text. It is fetched once it comes near the screen.

import { useEffect, useRef, useState, type ReactNode } from "react";
import { SvgCanvas } from "../../ui/SvgCanvas";
import { useApproached } from "../../ui/useNear";
import type { Pictures } from "./pictures";

interface Props {
  pictures: Pictures;
  path: string;
  alt: string;
  /** Shown until the image arrives, and if it is missing, too large or damaged. */
  otherwise: ReactNode;
}

export function WorkspaceImage({ pictures, path, alt, otherwise }: Props) {
  const element = useRef<HTMLSpanElement>(null);
  const wanted = useApproached(element);
  const [picture, setPicture] = useState(pictures.known(path));
  useEffect(() => {
    if (!wanted) return;
    const controller = new AbortController();
    const { signal } = controller;
    pictures.load(path, signal).then(setPicture, () => signal.aborted || setPicture(undefined));
    return () => controller.abort();
  }, [pictures, path, wanted]);

  function body() {
    if (!picture) return otherwise;
    if ("url" in picture) return <img src={picture.url} alt={alt} onError={() => setPicture(undefined)} />;
    return <SvgCanvas key={picture.version} name={alt} text={picture.svg} otherwise={otherwise} />;
  }
  return <span ref={element}>{body()}</span>;
}
