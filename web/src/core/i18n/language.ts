// Chooses a language from those that the browser asks for.

type Language = "en" | "pt-BR" | "es";

const BY_SUBTAG = new Map<string, Language>([
  ["en", "en"],
  ["pt", "pt-BR"],
  ["es", "es"],
]);

interface Choice {
  language: Language;
  /** The locale for dates and numbers. It keeps the region: Mexico writes 1.5 where Spain writes 1,5. */
  locale: string;
}

export const ENGLISH: Choice = { language: "en", locale: "en" };

export function choose(wanted: readonly string[]): Choice {
  for (const tag of wanted) {
    // Chromium can report a tag such as "en-US@posix", on which Intl throws.
    const [locale, subtag = ""] = /^([a-z]+)(?:-(?:[a-z]{2}|\d{3})\b)?/i.exec(tag) ?? [];
    const language = BY_SUBTAG.get(subtag.toLowerCase());
    if (language && locale) return { language, locale };
  }
  return ENGLISH;
}
