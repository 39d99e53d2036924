// Chooses and opens this tab's host: the one in its invitation, else the tab's last, else the profile's last.
// On a hub, the user must sign in first.

import { x25519 } from "@noble/curves/ed25519.js";
import { hex } from "@scure/base";
import { createStore } from "zustand/vanilla";
import { Hub } from "../hub/hub";
import { listMachines } from "../hub/listing";
import { dialThrough } from "../hub/relay";
import { readInvitation } from "../protocol/invitation";
import type { Key } from "../protocol/types";
import { Storage, StorageError } from "../storage/database";
import { deviceSecret, knownHosts, rememberHost } from "../storage/identity";
import { accountOf } from "../storage/signIn";
import { tab } from "../storage/tab";
import { dial, socketUrl, type Dial } from "../tunnel/dial";
import { watchPageLifecycle, onWake } from "../tunnel/pageLifecycle";
import { endsAccess, followSignIn, leaveHost } from "./access";
import { Host } from "./host";

type Stage =
  | { name: "starting" }
  | { name: "broken"; error: StorageError }
  | { name: "signed_out" }
  | { name: "unpaired"; storage: Storage; badLink: boolean }
  /**
   * `device` is this profile's public key. `fallback` is true if the profile has another host to offer when
   * this one refuses. `choice` is unique to each `Host` object, even for the same key.
   */
  | { name: "host"; host: Host; choice: number; device: Key; fallback: boolean };

export class Startup {
  readonly stage = createStore<Stage>(() => ({ name: "starting" }));
  readonly hub?: Hub;
  private readonly tabs = new BroadcastChannel("daymark.hosts");
  private readonly storage = Storage.open();
  private choices = 0;
  private closeHost?: () => void;
  /** Choices run one after another, so that only one host is ever open. */
  private choosing = Promise.resolve();

  constructor(
    private readonly deviceName: string,
    onHub: boolean,
  ) {
    this.tabs.onmessage = ({ data }: MessageEvent<Key>) => this.isWaitingFor(data) && this.begin();
    if (!onHub) return;
    const hub = new Hub(new URL(".", document.baseURI).href, this.storage, deviceName);
    this.hub = hub;
    hub.token.subscribe((_, before) => before !== undefined && this.begin());
    onWake(() => hub.wake());
    hub.wake();
  }

  get host(): Host | undefined {
    const stage = this.stage.getState();
    return stage.name === "host" ? stage.host : undefined;
  }

  /** Chooses a host. The tab keeps an invitation `link` until the host answers, so a reload does not lose it. */
  begin(link?: string): void {
    this.choosing = this.choosing
      .then(() => this.choose(link))
      .catch((cause: unknown) => {
        const error = cause instanceof StorageError ? cause : new StorageError("unavailable", cause);
        this.stage.setState({ name: "broken", error }, true);
      });
  }

  /** Switches this tab, and no other, to a host. */
  open(key: Key): void {
    const { host } = this;
    tab.set("host", key);
    if (!this.secretFor(key)) tab.clear("invitation");
    const phase = host?.key === key && host.connection.state.getState().phase;
    if (phase && phase !== "refused" && phase !== "disconnected") return host.connection.wake();
    tab.clear("disconnected");
    // Unmount the old host's pages now, because the URL already names a page of the new host.
    this.stage.setState({ name: "starting" }, true);
    this.begin();
  }

  /** Asks a host for access. The request is repeated after reloads and lost links until the host answers. */
  requestAccess(key: Key): void {
    tab.set("request", key);
    this.open(key);
  }

  /** Replaces this device's grant with the one in the tab's invitation. */
  replaceGrant(): void {
    tab.set("replaceGrant", "yes");
    this.begin();
  }

  dropInvitation(): void {
    tab.clear("invitation");
  }

  isInvitedTo(key: Key): boolean {
    return this.secretFor(key) !== null;
  }

  private async choose(link?: string): Promise<void> {
    if (link && readInvitation(link)) {
      tab.set("invitation", link);
      tab.clear("replaceGrant");
      tab.clear("disconnected");
    }
    const storage = await this.storage;
    const token = (await this.hub?.read())?.token;
    this.closeHost?.();
    if (this.hub) await followSignIn(storage, this.hub, token ?? null);
    const account = token ? accountOf(token) : undefined;
    const [secret, all] = await Promise.all([deviceSecret(storage), knownHosts(storage)]);
    const known = all.filter((it) => it.account === account);
    const invitation = readInvitation(tab.get("invitation") ?? "");
    const last = tab.get("host");
    // Only a hub can lead to a host that this profile has not paired with.
    const own = this.hub || known.some((it) => it.key === last) ? last : undefined;
    const key = invitation?.host ?? own ?? known[0]?.key;
    if (token === null) return this.stage.setState({ name: "signed_out" }, true);
    if (!key) return this.stage.setState({ name: "unpaired", storage, badLink: link !== undefined }, true);

    // Without a cached welcome, the client shows nothing of the host until the host admits this browser.
    const lastWelcome = known.find((it) => it.key === key && !it.ended)?.welcome;
    const host = new Host(key, storage, this.dialer(key, secret), lastWelcome);
    await host.overview.restore();
    const stops = [this.recordOutcomes(host, account), host.start(), watchPageLifecycle(host.connection)];
    this.closeHost = () => stops.splice(0).forEach((stop) => stop());
    if (!tab.get("disconnected")) host.connection.connect();
    const device = hex.encode(x25519.getPublicKey(hex.decode(secret)));
    const fallback = known.some((it) => it.key !== key);
    this.stage.setState({ name: "host", host, choice: ++this.choices, device, fallback }, true);
  }

  private dialer(host: Key, secret: Key): Dial {
    return (outcome) => {
      const invitation = this.secretFor(host);
      const request = tab.get("request") === host || undefined;
      const replace_grant = (invitation !== null && tab.get("replaceGrant") !== undefined) || undefined;
      const to = { host, secret, hello: { name: this.deviceName, invitation, request, replace_grant } };
      if (!this.hub) return dial({ ...to, url: socketUrl("tunnel", document.baseURI) }, outcome);
      return dialThrough(this.hub, to, outcome);
    };
  }

  private secretFor(host: Key): Key | null {
    const invitation = readInvitation(tab.get("invitation") ?? "");
    return invitation?.host === host ? invitation.secret : null;
  }

  /** Whether this tab should start again now that the host `key` has admitted another tab. */
  private isWaitingFor(key: Key): boolean {
    if (!this.hub) return this.stage.getState().name === "unpaired";
    return this.host?.key === key && this.host.connection.state.getState().reason?.code === "not_paired";
  }

  private recordOutcomes({ key, storage, connection }: Host, account?: string): () => void {
    const invitation = tab.get("invitation");
    // An invitation that was opened since belongs to the next connection, so leave that one alone.
    const spendInvitation = () => tab.get("invitation") === invitation && tab.clear("invitation");
    return connection.state.subscribe(({ phase, welcome, reason }, before) => {
      if (phase === "refused" || phase === "online") tab.clear("request");
      // The host has not seen the invitation if the wrong account is signed in.
      if (phase === "refused" && reason?.code !== "machine_unknown") spendInvitation();
      if (phase === "refused" && phase !== before.phase && endsAccess(reason?.code))
        storage.attempt(leaveHost(storage, key));
      if (!welcome || welcome === before.welcome) return;
      tab.set("host", key);
      const remember = async () => {
        await rememberHost(storage, key, welcome, { hub: this.hub?.url ?? null, account });
        // Keep an unused invitation until the user has decided whether to take its grant.
        if (this.secretFor(key) && !welcome.unused_invitation?.open) spendInvitation();
        this.tabs.postMessage(key);
        // Listing records the hub's name for this key. If it fails, the Machines page records it later.
        if (this.hub && !before.welcome) await listMachines(this.hub).catch(() => undefined);
      };
      storage.attempt(remember());
    });
  }
}

/** Disconnects this tab only. The choice survives a reload, until `reconnect`. */
export function disconnect({ connection }: Host): void {
  tab.set("disconnected", "yes");
  connection.disconnect();
}

export function reconnect({ connection }: Host): void {
  tab.clear("disconnected");
  connection.connect();
}
