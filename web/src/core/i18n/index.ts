// Translation, with keys that the compiler checks.

import i18next from "i18next";
import { en } from "./en";
import { choose, ENGLISH } from "./language";

declare module "i18next" {
  interface CustomTypeOptions {
    resources: { translation: typeof en };
  }
}

/** English is bundled, as the fallback when another language cannot be fetched. */
const TEXTS = {
  en: () => Promise.resolve(en),
  "pt-BR": async () => (await import("./pt-BR")).ptBR,
  es: async () => (await import("./es")).es,
};

void i18next.init({
  lng: "en",
  fallbackLng: "en",
  resources: { en: { translation: en } },
  initAsync: false,
  // React escapes what it shows.
  interpolation: { escapeValue: false },
});

/** Do not call this at a module's top level, which runs before the language has loaded. */
export const t = i18next.t;
export let { language, locale } = ENGLISH;

/** Loads the first supported language in `wanted`, and switches to it. */
export async function loadLanguage(wanted: readonly string[]): Promise<void> {
  const choice = choose(wanted);
  try {
    i18next.addResourceBundle(choice.locale, "translation", await TEXTS[choice.language]());
    await i18next.changeLanguage(choice.locale);
    ({ language, locale } = choice);
  } catch (error) {
    console.warn(`The ${choice.language} text could not be loaded.`, error);
  }
}
