// Reads an invitation's QR code with the camera. An iPhone's own camera would open it in Safari, which shares
// no storage with the installed app.

import decodeQR from "qr/decode.js";
import { useEffect, useEffectEvent, useRef, useState } from "react";
import { t } from "../../core/i18n";
import { readInvitation } from "../../core/protocol/invitation";
import { Problem } from "../../ui/Page";
import { Sheet } from "../../ui/Sheet";

const SCAN_INTERVAL = 150;
/** Larger pictures are scaled down to this many pixels a side, which keeps one attempt short. */
const MAX_SIDE = 1280;
const CAMERA = { video: { facingMode: "environment", width: { ideal: MAX_SIDE } } };

/** Returns the text of the QR code in the video's current picture, if there is one. */
function decode(video: HTMLVideoElement, canvas: HTMLCanvasElement): string | undefined {
  const context = canvas.getContext("2d", { willReadFrequently: true });
  if (!context || !video.videoWidth) return undefined;
  const scale = Math.min(1, MAX_SIDE / Math.max(video.videoWidth, video.videoHeight));
  canvas.width = video.videoWidth * scale;
  canvas.height = video.videoHeight * scale;
  context.drawImage(video, 0, 0, canvas.width, canvas.height);
  try {
    return decodeQR(context.getImageData(0, 0, canvas.width, canvas.height));
  } catch {
    return undefined;
  }
}

interface Props {
  onInvitation: (link: string) => void;
  onClose: () => void;
}

export default function Scanner({ onInvitation, onClose }: Props) {
  const video = useRef<HTMLVideoElement>(null);
  const [problem, setProblem] = useState<"cameraDenied" | "cameraFailed" | "otherCode">();
  const found = useEffectEvent(onInvitation);

  useEffect(() => {
    const closed = new AbortController();
    async function scan(element: HTMLVideoElement) {
      const stream = await navigator.mediaDevices.getUserMedia(CAMERA);
      const canvas = document.createElement("canvas");
      element.srcObject = stream;
      try {
        while (!closed.signal.aborted) {
          const text = decode(element, canvas);
          if (text && readInvitation(text)) return found(text);
          if (text) setProblem("otherCode");
          await new Promise((resolve) => setTimeout(resolve, SCAN_INTERVAL));
        }
      } finally {
        stream.getTracks().forEach((track) => track.stop());
      }
    }
    const refuse = (error: unknown) =>
      setProblem(error instanceof DOMException && error.name === "NotAllowedError" ? "cameraDenied" : "cameraFailed");
    if (video.current) scan(video.current).catch(refuse);
    return () => closed.abort();
  }, []);

  const hasCamera = problem === undefined || problem === "otherCode";
  return (
    <Sheet title={t("pair.scan")} onClose={onClose}>
      {hasCamera && <video ref={video} className="scanner" autoPlay muted playsInline />}
      {problem ? <Problem error={t(`pair.${problem}`)} /> : <p className="soft">{t("pair.scanHint")}</p>}
    </Sheet>
  );
}
