// Shows a key fingerprint as words, for the user to compare between two screens.

import { lazy, Suspense } from "react";
import { t } from "../../core/i18n";
import type { Key } from "../../core/protocol/types";

export function Words({ words }: { words: string }) {
  return (
    <ol className="words" lang="en" translate="no" aria-label={t("requests.fingerprint")}>
      {words.split(" ").map((word, place) => (
        <li key={place}>{word}</li>
      ))}
    </ol>
  );
}

/** Loaded on demand, because the word list is large and seldom needed. */
const Computed = lazy(async () => {
  const { fingerprint } = await import("../../core/protocol/fingerprint");
  return { default: ({ keys }: { keys: Key[] }) => <Words words={fingerprint(...keys)} /> };
});

/** The words are computed locally from the keys in use, so that a man in the middle cannot choose them. */
export function Fingerprint({ host, device }: { host: Key; device?: Key }) {
  return (
    <Suspense fallback={<p className="soft">{t("app.loading")}</p>}>
      <Computed keys={device ? [host, device] : [host]} />
    </Suspense>
  );
}
