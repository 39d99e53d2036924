// The page's first script. It shows a translated status while the client loads, or a button if loading fails.

import { boot as en } from "./core/i18n/en/boot";
import { boot as es } from "./core/i18n/es/boot";
import { choose } from "./core/i18n/language";
import { boot as ptBR } from "./core/i18n/pt-BR/boot";

const { language } = choose(navigator.languages);
const text = { en, es, "pt-BR": ptBR }[language];
const status = document.querySelector("h1");

document.documentElement.lang = language;
status?.replaceChildren(text.loading);

function fail({ target }: Event) {
  if (!(target instanceof HTMLScriptElement)) return;
  const reload = Object.assign(document.createElement("button"), { className: "button primary" });
  reload.append(text.reload);
  reload.addEventListener("click", () => location.reload());
  status?.replaceChildren(text.failed);
  status?.after(reload);
}

addEventListener("error", fail, { capture: true });
