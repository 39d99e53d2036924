// Tests the sign-in that tabs share, against late responses and responses that are not from the hub.

import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Storage } from "../storage/database";
import "../../testing/browser";
import { HubUnreachable } from "../tunnel/failure";
import { Hub } from "./hub";

const SIGNED_OUT = () => Response.json({ code: "signed_out", message: "Ended." }, { status: 401 });

let tabs: Hub[];
let ended: string[];
let answer: () => Promise<Response> | Response;

function newTab(url = "https://hub.test/"): Hub {
  const tab = new Hub(url, Storage.open(), "test");
  tabs.push(tab);
  return tab;
}

const signIn = (token: string) => ({ token, expires: "" });
const token = async (tab: Hub) => (await tab.read()).token;

async function signedIn(token: string): Promise<Hub> {
  const tab = newTab();
  await tab.adopt(signIn(token), await tab.beginSignIn());
  return tab;
}

beforeEach(() => {
  tabs = [];
  ended = [];
  vi.stubGlobal("fetch", async (url: URL, { headers }: RequestInit) => {
    if (!url.href.endsWith("session.end")) return answer();
    ended.push(new Headers(headers).get("authorization")?.replace("Bearer ", "") ?? "");
    return Response.json(null);
  });
});
afterEach(() => tabs.forEach((tab) => tab.close()));

test("of two sign-ins at once, both tabs keep the first, and the second is ended", async () => {
  const first = newTab();
  const second = newTab();
  const context = await first.beginSignIn();
  await second.read();
  await Promise.all([first.adopt(signIn("a"), context), second.adopt(signIn("b"), context)]);
  expect([await token(first), await token(second)]).toEqual(["a", "a"]);
  await expect.poll(() => [...new Set(ended)]).toEqual(["b"]);
});

test("a sign-in that began before a sign-out is ended, and a later one is kept", async () => {
  const late = newTab();
  const context = await late.beginSignIn();
  await (await signedIn("a")).signOut();
  await late.adopt(signIn("b"), context);
  expect(await token(late)).toBeNull();
  await expect.poll(() => [...new Set(ended)]).toEqual(["a", "b"]);
  expect(await token(await signedIn("c"))).toBe("c");
});

test("a late 401 about an old token leaves the new one alone", async () => {
  const tab = await signedIn("old");
  answer = async () => {
    await tab.adopt(signIn("new"), { signOuts: 0, replaces: "old" });
    return SIGNED_OUT();
  };
  await expect(tab.call("machine.list", {})).rejects.toMatchObject({ code: "signed_out" });
  expect(await token(tab)).toBe("new");
  answer = SIGNED_OUT;
  await expect(tab.call("machine.list", {})).rejects.toMatchObject({ code: "signed_out" });
  expect(await token(tab)).toBeNull();
});

test.each([
  ["no network", () => Promise.reject(new TypeError("Failed to fetch"))],
  ["a proxy's 502", () => new Response("Bad gateway", { status: 502 })],
  ["a proxy's 401", () => Response.json({ code: "unauthorized", message: "Who?" }, { status: 401 })],
  ["a portal's page", () => new Response("<h1>Welcome aboard</h1>")],
])("%s is no answer, and signs no one out", async (_, reply) => {
  const tab = await signedIn("a");
  answer = reply;
  await expect(tab.call("machine.list", {})).rejects.toBeInstanceOf(HubUnreachable);
  expect(await token(tab)).toBe("a");
});

test("another hub on the same origin has its own sign-in", async () => {
  await signedIn("a");
  expect(await token(newTab("https://hub.test/other/"))).toBeNull();
});
