// Chooses this tab's host: the one in its invitation or its route, else the tab's last, else the profile's last.
// On a hub, the user must sign in first, and the account's other paired hosts are opened too.

import { x25519 } from "@noble/curves/ed25519.js";
import { hex } from "@scure/base";
import { createStore } from "zustand/vanilla";
import { Hub } from "../hub/hub";
import { parseRoute } from "../navigation/route";
import { setOpenHost, showOpenHost } from "../navigation/routeHost";
import { readInvitation } from "../protocol/invitation";
import type { ConversationId, Key } from "../protocol/types";
import { Storage, StorageError } from "../storage/database";
import { deviceSecret, knownHosts, rememberUse } from "../storage/identity";
import type { KnownHost } from "../storage/shapes";
import { accountOf } from "../storage/signIn";
import { tab } from "../storage/tab";
import { onWake } from "../tunnel/pageLifecycle";
import { followSignIn } from "./access";
import { dialer, recordOutcomes, secretFor } from "./admission";
import { Host } from "./host";
import { OpenHosts } from "./openHosts";

/** How many hosts a tab opens by itself, the most recently used first. */
const MAX_OPEN_HOSTS = 16;

type Stage =
  | { name: "starting" }
  | { name: "broken"; error: StorageError }
  | { name: "signed_out" }
  | { name: "unpaired"; storage: Storage; badLink: boolean }
  /** `device` is this profile's public key. `fallback` is true if there is another host to offer if this one refuses. */
  | { name: "host"; host: Host; device: Key; fallback: boolean };

export class Startup {
  readonly stage = createStore<Stage>(() => ({ name: "starting" }));
  readonly hosts = new OpenHosts();
  readonly hub?: Hub;
  private readonly tabs = new BroadcastChannel("daymark.hosts");
  private readonly storage = Storage.open();
  /** The conversation of a link that names no host, until a host lists it. */
  private sought?: ConversationId;
  /** Choices run one after another, so that no host is opened twice. */
  private choosing = Promise.resolve();

  constructor(
    private readonly deviceName: string,
    onHub: boolean,
  ) {
    this.tabs.onmessage = ({ data }: MessageEvent<Key>) => this.onAdmitted(data);
    if (!onHub) return;
    const hub = new Hub(new URL(".", document.baseURI).href, this.storage, deviceName);
    this.hub = hub;
    hub.token.subscribe((_, before) => before !== undefined && this.begin());
    this.hosts.views.subscribe(() => this.seek());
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

  /** Switches this tab, and no other, to a host, and connects if it was disconnected. */
  open(key: Key): void {
    this.hosts.reconnect();
    this.switchTo(key);
  }

  /** Switches to the host that the address names, or else puts the open host into it. Returns true if it switched. */
  followRoute(): boolean {
    const route = parseRoute(location.hash);
    if (this.hub && route.host && route.host !== this.host?.key) {
      this.sought = undefined;
      this.switchTo(route.host);
      return true;
    }
    if (!route.host && route.page === "conversation") this.sought = route.id;
    if (this.host) showOpenHost();
    this.seek();
    return false;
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
    return secretFor(key) !== null;
  }

  private switchTo(key: Key): void {
    const stage = this.stage.getState();
    const host = this.hosts.find(key);
    tab.set("host", key);
    if (!secretFor(key)) tab.clear("invitation");
    if (host && stage.name === "host" && host.connection.state.getState().phase !== "refused") {
      host.storage.attempt(rememberUse(host.storage, key));
      host.connection.wake();
      return this.show({ ...stage, host });
    }
    // Unmount the old host's pages now, because the URL already names a page of the new host.
    this.stage.setState({ name: "starting" }, true);
    this.begin();
  }

  private seek(): void {
    if (!this.sought) return;
    const route = parseRoute(location.hash);
    const isShown = route.page === "conversation" && route.id === this.sought;
    const owners = this.hosts.views
      .getState()
      .filter((it) => it.lists.conversations?.some(({ id }) => id === this.sought));
    const owner = owners.find(({ host }) => host === this.host) ?? owners[0];
    if (isShown && (!owner || !this.host)) return;
    this.sought = undefined;
    if (isShown && owner && owner.host !== this.host) this.switchTo(owner.host.key);
  }

  private show(stage: Stage): void {
    const shown = stage.name === "host" ? stage.host : undefined;
    for (const host of this.hosts.all) host.connection.inBackground = host !== shown;
    setOpenHost(this.hub && shown?.key);
    this.stage.setState(stage, true);
    // The address keeps its host through a sign-in, so that a link still leads there afterwards.
    if (stage.name !== "signed_out") showOpenHost();
  }

  private async choose(link?: string): Promise<void> {
    if (link && readInvitation(link)) {
      tab.set("invitation", link);
      tab.clear("replaceGrant");
      tab.clear("disconnected");
    }
    const storage = await this.storage;
    const token = (await this.hub?.read())?.token;
    this.hosts.close(this.hosts.all);
    if (this.hub) await followSignIn(storage, this.hub, token ?? null);
    const account = token ? accountOf(token) : undefined;
    const [secret, all] = await Promise.all([deviceSecret(storage), knownHosts(storage)]);
    const known = all.filter((it) => it.account === account);
    const invitation = readInvitation(tab.get("invitation") ?? "");
    const last = tab.get("host");
    // Only a hub can lead to a host that this profile has not paired with.
    const own = this.hub || known.some((it) => it.key === last) ? last : undefined;
    const key = invitation?.host ?? own ?? known[0]?.key;
    if (token === null) return this.show({ name: "signed_out" });
    if (!key) return this.show({ name: "unpaired", storage, badLink: link !== undefined });

    const host = await this.openHost(key, secret, known, account);
    const device = hex.encode(x25519.getPublicKey(hex.decode(secret)));
    this.show({ name: "host", host, device, fallback: known.some((it) => it.key !== key) });
    storage.attempt(this.openOthers());
  }

  private async openHost(key: Key, secret: Key, known: KnownHost[], account?: string): Promise<Host> {
    // Without a cached welcome, the client shows nothing of the host until the host admits this browser.
    const lastWelcome = known.find((it) => it.key === key && !it.ended)?.welcome;
    const host = new Host(key, await this.storage, dialer(key, secret, this.deviceName, this.hub), lastWelcome);
    await host.overview.restore();
    const admitted = async () => {
      this.tabs.postMessage(key);
      if (this.hub) this.hosts.learnNames(await knownHosts(host.storage));
    };
    this.hosts.add(host, recordOutcomes(host, { hub: this.hub, account }, admitted));
    return host;
  }

  /** Handles the news that the host `key` has admitted another tab. */
  private onAdmitted(key: Key): void {
    const host = this.hosts.find(key);
    const { phase, reason } = host?.connection.state.getState() ?? {};
    const isUnpaired = this.stage.getState().name === "unpaired";
    if (this.hub ? host === this.host && reason?.code === "not_paired" : isUnpaired) return this.begin();
    if (host && host !== this.host && phase === "refused") this.hosts.close([host]);
    this.host?.storage.attempt(this.openOthers());
  }

  /** Opens the account's other paired hosts, after the choice that is under way. */
  private openOthers(): Promise<void> {
    const opening = this.choosing.then(async () => {
      const { hub, host: shown } = this;
      const token = (await hub?.read())?.token;
      if (!shown || !token) return;
      const account = accountOf(token);
      const [secret, all] = await Promise.all([deviceSecret(shown.storage), knownHosts(shown.storage)]);
      const known = all.filter((it) => it.account === account && it.hub === hub?.url && !it.ended);
      this.hosts.learnNames(known);
      for (const { key } of known.slice(0, MAX_OPEN_HOSTS).filter(({ key }) => !this.hosts.find(key))) {
        (await this.openHost(key, secret, known, account)).connection.inBackground = true;
      }
    });
    this.choosing = opening.catch(() => undefined);
    return opening;
  }
}
