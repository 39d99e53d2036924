// Tests that every translation is complete, and that the right language is chosen.

import { afterEach, describe, expect, test } from "vitest";
import type { Code } from "../protocol/types";
import { LocalRefusal, Refusal } from "../tunnel/failure";
import { loadLanguage, t } from ".";
import { en } from "./en";
import { es } from "./es";
import { explain, explainNotice, optionName } from "./explain";
import { ago, size } from "./format";
import { choose } from "./language";
import { ptBR } from "./pt-BR";

const flatten = (text: object, prefix = ""): [string, string][] =>
  Object.entries(text).flatMap(([key, value]: [string, string | object]) =>
    typeof value === "string" ? [[prefix + key, value]] : flatten(value, `${prefix}${key}.`),
  );

/** CodeMirror's placeholder is "$". */
const placeholders = (text = "") => text.match(/{{.*?}}|\$/g)?.sort() ?? [];

afterEach(() => loadLanguage(["en"]));

describe.each(Object.entries({ "pt-BR": ptBR, es }))("%s", (language, text) => {
  const english = new Map(flatten(en));
  const translated = new Map(flatten(text));

  test("has every key, in each of its plural forms, and no other", () => {
    const forms = new Intl.PluralRules(language).resolvedOptions().pluralCategories;
    const wanted = [...english.keys()].flatMap((key) =>
      key.endsWith("_other") ? forms.map((form) => key.replace(/other$/, form)) : key,
    );
    expect([...translated.keys()].sort()).toEqual([...new Set(wanted)].sort());
  });

  test("has the placeholders of the English, and no empty text", () => {
    for (const [key, words] of translated) {
      expect(words.trim(), key).not.toBe("");
      expect(placeholders(words), key).toEqual(placeholders(english.get(key.replace(/_many$/, "_other"))));
    }
  });
});

test.each([
  [["pt-PT", "en"], "pt-BR", "pt-PT"],
  [["es-419"], "es", "es-419"],
  [["de-DE", "es", "pt-BR"], "es", "es"],
  [["en-GB", "es"], "en", "en-GB"],
  [["en-US@posix"], "en", "en-US"],
  [["est", "ja"], "en", "en"],
  [[], "en", "en"],
])("a browser that asks for %j reads %s, with the numbers of %s", (wanted, language, locale) => {
  expect(choose(wanted)).toEqual({ language, locale });
});

test("counts, sizes and times follow the reader's region", async () => {
  await loadLanguage(["pt-BR"]);
  expect([1, 2000, 1e6].map((count) => t("diff.longLine", { count }))).toEqual([
    "e mais 1 caractere",
    "e mais 2.000 caracteres",
    "e mais 1.000.000 de caracteres",
  ]);
  expect(size(1.5 * 2 ** 20)).toBe("1,5 MiB");
  expect(ago("2026-01-01T00:00:00Z", Date.parse("2026-01-03T00:00:00Z"))).toBe("há 2 dias");
  await loadLanguage(["es-MX"]);
  expect([t("action.save"), size(1.5 * 2 ** 20)]).toEqual(["Guardar", "1.5 MiB"]);
});

test("the host's English stands alone in English, and is a detail elsewhere", async () => {
  const refusal = new Refusal("not_found", "There is no branch.");
  expect([explain(refusal), explainNotice("failed", "No key.")]).toEqual(["There is no branch.", "No key."]);
  await loadLanguage(["es"]);
  expect(explain(refusal)).toBe("Eso no se encontró en el host. Detalle: There is no branch.");
  expect(explain(new Refusal("newer" as Code, "No."))).toBe("El host lo rechazó. Detalle: No.");
  expect(explain(new Refusal("revoked", "It was revoked."))).toBe("Este dispositivo fue revocado.");
  expect(explain(new LocalRefusal("too_large", "Es enorme."))).toBe("Es enorme.");
  expect(explainNotice("failed", "No key.")).toBe("El agente falló. Detalle: No key.");
  expect(explainNotice("failed", "The agent failed.")).toBe("El agente falló.");
});

test("an agent's option keeps its name if that says more than its effect", async () => {
  await loadLanguage(["pt-BR"]);
  const named = (name: string) => optionName({ id: "always", name, effect: "allow_always" });
  expect(["Always Allow", "Allow all edits"].map(named)).toEqual(["Permitir sempre", "Allow all edits"]);
});
