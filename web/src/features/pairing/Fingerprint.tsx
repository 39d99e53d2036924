// Words for a person to compare between two screens.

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

/** The list of words is large and seldom needed. */
const Computed = lazy(async () => {
  const { fingerprint } = await import("../../core/protocol/fingerprint");
  return { default: ({ keys }: { keys: Key[] }) => <Words words={fingerprint(...keys)} /> };
});

/** Worked out here from the keys in use, so that nobody in between can choose the words. */
export function Fingerprint({ host, device }: { host: Key; device?: Key }) {
  return (
    <Suspense fallback={<p className="soft">{t("app.loading")}</p>}>
      <Computed keys={device ? [host, device] : [host]} />
    </Suspense>
  );
}
