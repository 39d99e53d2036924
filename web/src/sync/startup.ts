// Chooses this tab's host: the one it was invited to, else its last, else the profile's last.

import { createStore } from "zustand/vanilla";
import { readInvitation } from "../protocol/invitation";
import type { Key } from "../protocol/types";
import { Storage, StorageError } from "../storage/database";
import { deviceSecret, knownHosts, rememberHost } from "../storage/identity";
import { tab } from "../storage/tab";
import { dial } from "../tunnel/dial";
import { keepVigil } from "../tunnel/vigil";
import { Host } from "./host";

export type Stage =
  | { name: "starting" }
  | { name: "broken"; error: StorageError }
  | { name: "unpaired"; storage: Storage; badLink: boolean }
  /** `fallback` says that the profile knows another host, should this one refuse. */
  | { name: "host"; host: Host; fallback: boolean };

export class Startup {
  readonly stage = createStore<Stage>(() => ({ name: "starting" }));
  private readonly tabs = new BroadcastChannel("daymark.hosts");
  private storage?: Promise<Storage>;
  private leave?: () => void;
  /** Choices run one after another, so that only one host is ever open. */
  private choosing = Promise.resolve();

  constructor(private readonly deviceName: string) {
    this.tabs.onmessage = () => this.stage.getState().name === "unpaired" && this.begin();
  }

  /** A link is kept for this tab until the host answers it, so that a reload on a bad network loses nothing. */
  begin(link?: string): void {
    this.choosing = this.choosing
      .then(() => this.choose(link))
      .catch((cause: unknown) => {
        const error = cause instanceof StorageError ? cause : new StorageError("unavailable", cause);
        this.stage.setState({ name: "broken", error }, true);
      });
  }

  private async choose(link?: string): Promise<void> {
    if (link && readInvitation(link)) {
      tab.set("invitation", link);
      tab.clear("disconnected");
    }
    const storage = await (this.storage ??= Storage.open());
    const [secret, known] = await Promise.all([deviceSecret(storage), knownHosts(storage)]);
    const invitation = readInvitation(tab.get("invitation") ?? "");
    const key = invitation?.host ?? (known.find((it) => it.key === tab.get("host")) ?? known[0])?.key;
    this.leave?.();
    if (!key) return this.stage.setState({ name: "unpaired", storage, badLink: link !== undefined }, true);

    const url = new URL("tunnel", document.baseURI).href.replace(/^http/, "ws");
    const hello = () => ({ name: this.deviceName, invitation: this.secretFor(key) });
    const welcome = known.find((it) => it.key === key)?.welcome;
    const host = new Host(
      key,
      storage,
      (outcome) => dial({ url, host: key, secret, hello: hello() }, outcome),
      welcome,
    );
    await host.overview.restore();
    const stops = [this.recordOutcomes(host), host.start(), keepVigil(host.connection)];
    this.leave = () => stops.splice(0).forEach((stop) => stop());
    if (!tab.get("disconnected")) host.connection.connect();
    this.stage.setState({ name: "host", host, fallback: known.some((it) => it.key !== key) }, true);
  }

  private secretFor(host: Key): Key | null {
    const invitation = readInvitation(tab.get("invitation") ?? "");
    return invitation?.host === host ? invitation.secret : null;
  }

  private recordOutcomes({ key, storage, connection }: Host): () => void {
    return connection.state.subscribe(({ phase, welcome }, before) => {
      if (phase === "refused") tab.clear("invitation");
      if (!welcome || welcome === before.welcome) return;
      tab.set("host", key);
      const remember = async () => {
        await rememberHost(storage, key, welcome);
        if (this.secretFor(key)) tab.clear("invitation");
        this.tabs.postMessage(null);
      };
      storage.attempt(remember());
    });
  }
}

/** Both last through a reload of this tab, and touch no other. */
export function disconnect({ connection }: Host): void {
  tab.set("disconnected", "yes");
  connection.disconnect();
}

export function reconnect({ connection }: Host): void {
  tab.clear("disconnected");
  connection.connect();
}
