// The page's first script, which the build puts into the page itself. It loads the client's files, at first
// and for each part that is imported later, and retries until they arrive.

import { fetchFile } from "./app/offline/fetchFile";
import { boot as en } from "./core/i18n/en/boot";
import { boot as es } from "./core/i18n/es/boot";
import { choose } from "./core/i18n/language";
import { boot as ptBR } from "./core/i18n/pt-BR/boot";

/** How long the page shows that it has failed, before it reloads itself. */
const RELOAD_AFTER = 10_000;

const { language } = choose(navigator.languages);
const text = { en, es, "pt-BR": ptBR }[language];
const { entry = "", files = "" } = document.currentScript?.dataset ?? {};
const splash = document.querySelector("main");
const status = document.querySelector("h1");
const loading = new Map<string, Promise<void>>();

const reveal = () => splash?.style.removeProperty("visibility");

function add(element: HTMLScriptElement | HTMLLinkElement): Promise<void> {
  return new Promise((resolve, reject) => {
    element.onload = () => resolve();
    element.onerror = () => reject(new Error(`${element.outerHTML} could not be loaded.`));
    document.head.append(element);
  });
}

/** A style sheet is applied only after `earlier`, so that the order of the cascade is not the network's. */
async function loadFile(url: string, earlier?: Promise<void>): Promise<void> {
  await fetchFile(url, () => {
    status?.replaceChildren(text.retrying);
    reveal();
  });
  if (!url.endsWith(".css")) return;
  await earlier;
  await add(Object.assign(document.createElement("link"), { rel: "stylesheet", crossOrigin: "", href: url }));
  reveal();
}

/** Brings scripts into the cache, where an import finds them, and applies style sheets. */
async function loadFiles(paths: string[], base: string): Promise<void> {
  const urls = paths.map((path) => new URL(path, base).href);
  let lastSheet: Promise<void> | undefined;
  for (const url of urls) {
    const loaded = loading.get(url) ?? loadFile(url, lastSheet);
    loading.set(url, loaded);
    loaded.catch(() => loading.delete(url));
    if (url.endsWith(".css")) lastSheet = loaded;
  }
  await Promise.all(urls.flatMap((url) => loading.get(url) ?? []));
}

function fail() {
  const reload = Object.assign(document.createElement("button"), { className: "button primary" });
  reload.append(text.reload);
  reload.addEventListener("click", () => location.reload());
  status?.replaceChildren(text.failed);
  status?.after(reload);
  reveal();
  setTimeout(() => location.reload(), RELOAD_AFTER);
}

document.documentElement.lang = language;
status?.replaceChildren(text.loading);
// It would otherwise show for a moment without its style sheet.
splash?.style.setProperty("visibility", "hidden");

// `vite.config.ts` makes each dynamic import call this first.
Object.assign(window, { loadFiles });

loadFiles([entry, ...files.split(" ").filter(Boolean)], document.baseURI)
  .then(() => add(Object.assign(document.createElement("script"), { type: "module", src: entry })))
  .catch(fail);
