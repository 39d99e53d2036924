// The hub that serves this page, and the sign-in that a profile's tabs share.
// Storage alone says who is signed in: a tab reads it for every call, and never writes back what it remembers.

import { createStore } from "zustand/vanilla";
import type { SignIn } from "../protocol/types";
import type { Storage } from "../storage/database";
import type * as shapes from "../storage/shapes";
import { changeSignIn, loadSignIn } from "../storage/signIn";
import { HubRefusal } from "../tunnel/failure";
import { isSignedOut, post, type HubCall, type HubOutput, type HubParams } from "./calls";

const RETRY_ENDING = 15_000;

/** How things stood when a sign-in began. */
interface Outset {
  signOuts: number;
  /** The sign-in that it is meant to replace. */
  replaces?: string | null;
}

export class Hub {
  /** `undefined` until storage has been read, and `null` when signed out. */
  readonly token = createStore<string | null | undefined>(() => undefined);
  private readonly tabs = new BroadcastChannel("daymark.signIn");
  private retry?: ReturnType<typeof setTimeout>;

  constructor(
    readonly url: string,
    readonly storage: Promise<Storage>,
    /** What the account's lists call this browser. */
    readonly device: string,
  ) {
    this.tabs.onmessage = () => void this.read().catch(() => undefined);
  }

  /** Catches up with other tabs, and tells the hub of any sign-out that it has missed. */
  wake(): void {
    clearTimeout(this.retry);
    this.endRetired().catch(() => {
      clearTimeout(this.retry);
      this.retry = setTimeout(() => this.wake(), RETRY_ENDING);
    });
  }

  close(): void {
    clearTimeout(this.retry);
    this.tabs.close();
  }

  async read(): Promise<shapes.SignIn> {
    const saved = await loadSignIn(await this.storage, this.url);
    this.token.setState(saved.token, true);
    return saved;
  }

  /** A call that needs no sign-in. */
  ask<C extends HubCall>(name: C, params: HubParams<C>): Promise<HubOutput<C>> {
    return post(this.url, name, params);
  }

  /** A 401 ends the sign-in that it was about, which may no longer be the current one. */
  async call<C extends HubCall>(name: C, params: HubParams<C>): Promise<HubOutput<C>> {
    const { token } = await this.read();
    if (!token) throw new HubRefusal("signed_out");
    try {
      return await post(this.url, name, params, token);
    } catch (error) {
      if (isSignedOut(error)) await this.change((now) => (now.token === token ? { ...now, token: null } : now));
      throw error;
    }
  }

  async outset(): Promise<Outset> {
    return { signOuts: (await this.read()).signOuts };
  }

  /** Of two sign-ins at once the first stays, and one that began before a sign-out comes too late. */
  async adopt({ token }: SignIn, { signOuts, replaces }: Outset): Promise<void> {
    await this.change((now) => {
      const wanted = now.signOuts === signOuts && (now.token === null || now.token === replaces);
      return wanted ? { ...retired(now, now.token), token } : retired(now, token);
    });
  }

  /** Takes effect in this profile at once, whether or not the hub can be reached. */
  signOut(): Promise<void> {
    return this.change((now) => ({ ...retired(now, now.token), token: null, signOuts: now.signOuts + 1 }));
  }

  private async change(change: (saved: shapes.SignIn) => shapes.SignIn): Promise<void> {
    await changeSignIn(await this.storage, this.url, change);
    this.tabs.postMessage(null);
    await this.read();
    this.wake();
  }

  private async endRetired(): Promise<void> {
    for (const token of (await this.read()).ending) {
      await post(this.url, "session.end", {}, token).catch((error: unknown) => {
        if (!isSignedOut(error)) throw error;
      });
      const ended = (now: shapes.SignIn) => ({ ...now, ending: now.ending.filter((it) => it !== token) });
      await changeSignIn(await this.storage, this.url, ended);
    }
  }
}

const retired = (saved: shapes.SignIn, token: string | null) =>
  token ? { ...saved, ending: [...saved.ending, token] } : saved;
