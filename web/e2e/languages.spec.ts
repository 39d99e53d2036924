// Tests that the browser's language is chosen, fetched and cached for offline use, and that it fits a phone.

import { execFileSync } from "node:child_process";
import { en } from "../src/core/i18n/en";
import { es } from "../src/core/i18n/es";
import { ptBR } from "../src/core/i18n/pt-BR";
import { expect, PHONE, test } from "./rig";
import type { Host } from "./rig/host";
import { inspect, overflowingControls } from "./rig/inspect";
import type { Tab } from "./rig/tab";

test.use({ serviceWorkers: "allow" });

const TEXT_CHUNK = /assets\/(pt-BR|es)-[\w-]+\.js/;

const fetchedTexts = async ({ page }: Tab) => {
  const names = await page.evaluate(() => performance.getEntriesByType("resource").map(({ name }) => name));
  // A file is listed twice: once as it is fetched into the cache, and once as it is imported from there.
  return [...new Set(names.flatMap((name) => TEXT_CHUNK.exec(name)?.[1] ?? []))];
};

function changeFiles(host: Host) {
  host.write("harbour/tides.txt", "High water at noon\n");
  for (const args of [
    ["init", "-b", "main"],
    ["add", "."],
  ])
    execFileSync("git", args, { cwd: host.workspace, stdio: "pipe" });
  host.write("harbour/notes.txt", "Paint the buoys\n");
}

for (const [wanted, language, text] of [
  [["pt-PT", "en"], "pt-BR", ptBR],
  [["de", "es-MX", "pt-BR"], "es", es],
  [["ja"], "en", en],
] as const) {
  test(`a browser that asks for ${wanted.join(", ")} gets ${language}, and no other`, async ({ newTab }) => {
    const tab = await newTab();
    await tab.page.addInitScript((value) => Object.defineProperty(navigator, "languages", { value }), wanted);
    await tab.go();
    await expect(tab.heading(text.pair.title)).toBeVisible();
    await expect(tab.page.locator("html")).toHaveAttribute("lang", language);
    expect(await fetchedTexts(tab)).toEqual(language === "en" ? [] : [language]);
  });
}

test.describe("in Portuguese", () => {
  test.use({ locale: "pt-BR" });

  test("the page opens with the host away", async ({ tab, network }) => {
    await tab.page.waitForFunction(() => navigator.serviceWorker.controller);
    network.down();
    await tab.page.reload();
    await expect(tab.page.getByText("O host não responde. Reconectando")).toBeVisible();
  });

  test("a translation that the host does not have falls back to English", async ({ newTab }) => {
    const tab = await newTab();
    await tab.page.route(TEXT_CHUNK, (route) => route.fulfill({ status: 404 }));
    await tab.go();
    await expect(tab.heading("Pair this browser")).toBeVisible();
    await expect(tab.page.locator("html")).toHaveAttribute("lang", "en");
  });

  test("a refusal is translated, and keeps the host's words", async ({ tab, host }) => {
    await tab.go("#/host");
    await tab.page.getByLabel("Pasta no host").fill(`${host.root}/nowhere`);
    await tab.button("Adicionar workspace").click();
    await expect(tab.page.getByRole("alert")).toHaveText(/^O host não pode aceitar .* Detalhe: .*nowhere/);
  });
});

for (const [locale, text] of Object.entries({ "pt-BR": ptBR, es })) {
  test.describe(`on a narrow phone, in ${locale}`, () => {
    test.use({ ...PHONE, viewport: { width: 360, height: 740 }, locale });

    test("the main screens fit", async ({ newTab, host, network }) => {
      test.setTimeout(240_000);
      const tab = await newTab();
      const tap = (name: string) => tab.button(name).tap();
      const visit = async (name: string, fragment: string | undefined, words: string) => {
        if (fragment !== undefined) await tab.go(fragment);
        await expect(tab.page.getByText(words).filter({ visible: true }).first()).toBeVisible();
        await inspect(tab, `${locale}-${name}`);
        expect.soft(await overflowingControls(tab), name).toEqual([]);
      };
      await visit("unpaired", "", text.pair.title);
      await visit("empty", await host.invite(), text.list.empty);
      changeFiles(host);
      await visit("new", "#/new", text.start.missing);

      const done = await host.chat("think The clock is set too late\nplan 2\nbig 300\nsay Fixed.\nusage");
      const failed = await host.chat("fail The model is overloaded.");
      const edit = await host.chat("edit notes.txt");
      const working = await host.chat();
      for (const prompt of ["tool migrations", "Then update the changelog"]) await host.send(working, prompt);
      await visit("list", "#/", text.list.needs);
      await visit("inbox", "#/inbox", text.effect.allow_always);
      await visit("conversation", `#/c/${done}`, text.transcript.thought);
      await tap(text.chat.actions);
      await visit("menu", undefined, text.chat.export);
      await visit("permission", `#/c/${edit}`, text.ask.note);
      await visit("failed", `#/c/${failed}`, text.notice.failed);
      await visit("host", "#/host", text.host.devicesHint);
      await visit("devices", "#/devices", text.devices.owner);
      await tap(text.devices.invite);
      await visit("grant", undefined, text.grant.scopes);

      await visit("terminal", `#/c/${done}/terminal`, text.terminal.none);
      await visit("changes", `#/c/${done}/changes`, text.changes.stageAll);
      await visit("files", `#/c/${done}/files`, "tides.txt");
      await tab.page.getByText("tides.txt").filter({ visible: true }).tap();
      await tab.page.getByRole("textbox", { name: "tides.txt" }).pressSequentially("Low ");
      await tab.page.keyboard.press("ControlOrMeta+f");
      await visit("editor", undefined, text.files.editor["match case"]);

      await visit("queue", `#/c/${working}`, text.queue.queued);
      network.down();
      await tab.page.getByRole("textbox", { name: text.composer.label, exact: true }).fill("Also bump the version");
      await tap(text.composer.send);
      await visit("offline", undefined, text.outbox.waiting);
    });
  });
}
