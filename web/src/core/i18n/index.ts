// Translation, with keys that the compiler checks.

import i18next from "i18next";
import { en } from "./en";
import { choose, ENGLISH } from "./language";

declare module "i18next" {
  interface CustomTypeOptions {
    resources: { translation: typeof en };
  }
}

/** English is built in, so that there are words to show when another language can't be fetched. */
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

/** Not for a module's top level, which runs before the language has loaded. */
export const t = i18next.t;
export let { language, locale } = ENGLISH;

/** Loads and turns to the first of these languages that there is a text for. */
export async function speak(wanted: readonly string[]): Promise<void> {
  const choice = choose(wanted);
  try {
    i18next.addResourceBundle(choice.locale, "translation", await TEXTS[choice.language]());
    await i18next.changeLanguage(choice.locale);
    ({ language, locale } = choice);
  } catch (error) {
    console.warn(`The ${choice.language} text could not be loaded.`, error);
  }
}
