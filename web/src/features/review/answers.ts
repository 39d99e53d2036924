// Hooks that tie a query's answer to what it was asked about.

import { useState } from "react";

/** Counts the changes of `value`, for use as a query's version. */
export function useChangeCount(value: unknown): number {
  const [seen, setSeen] = useState({ value, count: 0 });
  if (seen.value !== value) setSeen({ value, count: seen.count + 1 });
  return seen.count;
}

/** A query keeps its last answer while the next is on its way. This hides one that was for another `key`. */
export function useFresh<Answer extends object>(answer: Answer, key: string): Partial<Answer> {
  const [asked, setAsked] = useState<{ key: string; stale?: Answer }>({ key });
  if (asked.key !== key) setAsked({ key, stale: answer });
  return asked.key === key && answer !== asked.stale ? answer : {};
}
