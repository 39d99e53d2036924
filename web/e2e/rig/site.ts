// A small site on loopback for an agent's browser: a login form, and a probe page that reports its input.

import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

export const ACCOUNT = { email: "ana@harbour.test", password: "maré-Qx7vZk29" };

/** The middle of each control, in page pixels, whatever the page's size. */
export const SPOTS = {
  email: { x: 160, y: 110 },
  password: { x: 160, y: 170 },
  submit: { x: 160, y: 230 },
  field: { x: 160, y: 110 },
  ask: { x: 160, y: 170 },
  popup: { x: 160, y: 230 },
  upload: { x: 160, y: 110 },
  download: { x: 160, y: 170 },
  blank: { x: 120, y: 320 },
};

/** Each page has its own background colour, by which a test recognises it in a frame. */
export const BACKGROUNDS = { login: [224, 236, 250], account: [200, 240, 205], probe: [250, 232, 200] };

export interface ProbeReport {
  width: number;
  height: number;
  scrolled: number;
  value: string;
  /** The answer to the page's `prompt()` dialog. */
  answer?: string | null;
  keysDown: string[];
  mouse: { type: string; x: number; y: number; clicks: number }[];
}

const at = (spot: keyof typeof SPOTS) => `class="spot" style="left: ${SPOTS[spot].x}px; top: ${SPOTS[spot].y}px"`;

const page = (name: keyof typeof BACKGROUNDS, title: string, body: string) => `<!doctype html>
  <meta charset="utf-8"><title>${title}</title>
  <style>
    body { margin: 20px; background: rgb(${BACKGROUNDS[name].join()}); font: 16px sans-serif }
    .spot { position: absolute; box-sizing: border-box; width: 280px; height: 44px; margin: -22px -140px; font: inherit }
  </style>
  <h1>${title}</h1>${body}`;

const LOGIN = `<form method="post" action="/login">
  <input ${at("email")} name="email" type="email" placeholder="E-mail"
    oninput="if (value.endsWith('.test')) fetch('/email', { method: 'POST', body: value })">
  <input ${at("password")} name="password" type="password" placeholder="Password">
  <button ${at("submit")}>Sign in</button></form>`;

const PROBE = `<input ${at("field")} id="field" placeholder="Field">
  <button ${at("ask")} onclick="seen.answer = prompt('Which berth?', 'North'); tell()">Ask</button>
  <button ${at("popup")} onclick="window.open('/login')">Open a popup</button>
  <div style="height: 5000px"></div>
  <script>
    const [seen, keys] = [{ mouse: [] }, new Set()];
    let told = Promise.resolve();
    function tell() {
      const now = { width: innerWidth, height: innerHeight, scrolled: scrollY, value: field.value, keysDown: [...keys] };
      const body = JSON.stringify({ ...seen, ...now });
      told = told.then(() => fetch("/seen", { method: "POST", body })).catch(() => {});
    }
    onkeydown = ({ key }) => void keys.add(key);
    onkeyup = ({ key }) => void keys.delete(key);
    onmousedown = onmouseup = ({ type, x, y, detail }) => void seen.mouse.push({ type, x, y, clicks: detail });
    for (const type of "load resize scrollend input keydown keyup mousedown mouseup".split(" ")) addEventListener(type, tell);
  </script>`;

/** A page behind HTTP authentication. */
const PAPERS = `<input ${at("upload")} type="file" multiple
    onchange="for (const file of files) fetch('/papers/' + file.name, { method: 'PUT', body: file })">
  <a ${at("download")} href="/tides.csv">Tide table</a>`;

export class Site {
  /** The probe page's latest report. */
  seen?: ProbeReport;
  /** The e-mail address in the login form, once it has been typed in full. */
  email?: string;
  /** The text of each uploaded file, by name. */
  readonly uploads: Record<string, string> = {};
  readonly visits: string[] = [];
  readonly logins: Record<string, string>[] = [];
  private readonly server = createServer((request, response) => {
    this.answer(request, response).catch(() => response.destroy());
  });

  /** The site's name as it appears in a first-visit ask. */
  get name(): string {
    return `127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  url(path: "login" | "probe" | "papers"): string {
    return `http://${this.name}/${path}`;
  }

  async listen(): Promise<void> {
    await once(this.server.listen(0, "127.0.0.1"), "listening");
  }

  close(): void {
    this.server.close();
    this.server.closeAllConnections();
  }

  private async answer(request: IncomingMessage, response: ServerResponse): Promise<unknown> {
    const route = `${request.method ?? ""} ${request.url ?? ""}`;
    const body = await text(request);
    const show = (html: string) => {
      this.visits.push(request.url ?? "");
      response.writeHead(200, { "content-type": "text/html", "cache-control": "no-store" }).end(html);
    };
    if (route === "GET /probe") return show(page("probe", "Probe", PROBE));
    if (route === "GET /login") return show(page("login", "Harbour office", LOGIN));
    if (route === "GET /account" && request.headers.cookie === "session=open") {
      return show(page("account", "Signed in", "<p>Berth 14 is yours until Friday.</p>"));
    }
    if (route === "POST /login") {
      const given = Object.fromEntries(new URLSearchParams(body));
      this.logins.push(given);
      const known = given.email === ACCOUNT.email && given.password === ACCOUNT.password;
      const headers = known ? { location: "/account", "set-cookie": "session=open" } : { location: "/login" };
      return response.writeHead(303, headers).end();
    }
    if (route === "GET /papers") {
      const basic = `Basic ${Buffer.from(`${ACCOUNT.email}:${ACCOUNT.password}`).toString("base64")}`;
      if (request.headers.authorization === basic) return show(page("account", "Papers", PAPERS));
      return response.writeHead(401, { "www-authenticate": 'Basic realm="Harbour <b>papers</b>"' }).end();
    }
    if (route === "GET /tides.csv") return response.writeHead(200, { "content-type": "text/csv" }).end("high,low");
    if (route.startsWith("PUT /papers/")) this.uploads[route.slice("PUT /papers/".length)] = body;
    if (route === "POST /email") this.email = body;
    if (route === "POST /seen") this.seen = JSON.parse(body) as ProbeReport;
    return response.writeHead(204).end();
  }
}
