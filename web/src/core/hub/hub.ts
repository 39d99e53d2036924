// The client for the hub that serves this page, and the sign-in that a browser profile's tabs share. Storage
// is the source of truth: a tab reads it for every call, and never writes back a cached value.

import { createStore } from "zustand/vanilla";
import type { SignIn } from "../protocol/types";
import type { Storage } from "../storage/database";
import { changeSignIn, loadSignIn, type StoredSignIn } from "../storage/signIn";
import { HubRefusal } from "../tunnel/failure";
import { isSignedOut, post, type HubCall, type HubOutput, type HubParams } from "./calls";

const SIGN_OUT_RETRY = 15_000;

/** A snapshot taken when a sign-in begins, used to detect a sign-out or another sign-in in the meantime. */
interface SignInContext {
  signOuts: number;
  /** The token that the new sign-in is meant to replace. */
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
    /** This browser's name in the account's lists of sessions and passkeys. */
    readonly device: string,
  ) {
    this.tabs.onmessage = () => void this.read().catch(() => undefined);
  }

  /**
   * Rereads the shared sign-in, and ends on the hub any sessions that were signed out here. Retries on
   * failure.
   */
  wake(): void {
    clearTimeout(this.retry);
    this.endRetired().catch(() => {
      clearTimeout(this.retry);
      this.retry = setTimeout(() => this.wake(), SIGN_OUT_RETRY);
    });
  }

  close(): void {
    clearTimeout(this.retry);
    this.tabs.close();
  }

  async read(): Promise<StoredSignIn> {
    const saved = await loadSignIn(await this.storage, this.url);
    this.token.setState(saved.token, true);
    return saved;
  }

  /** Makes a call that needs no sign-in. */
  callAnonymously<C extends HubCall>(name: C, params: HubParams<C>): Promise<HubOutput<C>> {
    return post(this.url, name, params);
  }

  /** Makes a signed-in call. A 401 clears the token only if it is still the one that the call used. */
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

  async beginSignIn(): Promise<SignInContext> {
    return { signOuts: (await this.read()).signOuts };
  }

  /**
   * Stores a new sign-in. It is ended instead if another sign-in finished first, or if the user signed out
   * after it began.
   */
  async adopt({ token }: SignIn, { signOuts, replaces }: SignInContext): Promise<void> {
    await this.change((now) => {
      const wanted = now.signOuts === signOuts && (now.token === null || now.token === replaces);
      return wanted ? { ...retired(now, now.token), token } : retired(now, token);
    });
  }

  /** Signs out of this profile at once, even if the hub is unreachable. */
  signOut(): Promise<void> {
    return this.change((now) => ({ ...retired(now, now.token), token: null, signOuts: now.signOuts + 1 }));
  }

  private async change(change: (saved: StoredSignIn) => StoredSignIn): Promise<void> {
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
      const ended = (now: StoredSignIn) => ({ ...now, ending: now.ending.filter((it) => it !== token) });
      await changeSignIn(await this.storage, this.url, ended);
    }
  }
}

const retired = (saved: StoredSignIn, token: string | null) =>
  token ? { ...saved, ending: [...saved.ending, token] } : saved;
