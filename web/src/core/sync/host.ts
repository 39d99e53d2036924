// This tab's connection to one host, and its state. None of it is global, so an origin can have several hosts.

import type { Key, Welcome } from "../protocol/types";
import { Cache } from "../storage/cache";
import type { Storage } from "../storage/database";
import { Connection } from "../tunnel/connection";
import type { Dial } from "../tunnel/dial";
import { Absence } from "./absence";
import { followDeletions } from "./deletions";
import { FormDrafts } from "./formDrafts";
import { Outbox } from "./outbox";
import { Overview } from "./overview";
import { Reviews } from "./reviews";

let instances = 0;

export class Host {
  /** Unique to this object, even among those with the same key. */
  readonly instance = ++instances;
  readonly connection;
  readonly cache;
  readonly outbox;
  readonly overview;
  readonly absence;
  readonly formDrafts: FormDrafts;
  readonly reviews: Reviews;

  constructor(
    readonly key: Key,
    readonly storage: Storage,
    dial: Dial,
    lastWelcome?: Welcome,
  ) {
    this.connection = new Connection(dial, lastWelcome);
    this.cache = new Cache(storage, key);
    this.overview = new Overview(storage, this.connection, this.cache);
    this.absence = new Absence(key, this.connection, this.overview);
    this.outbox = new Outbox(storage, this.connection, key, this.overview);
    this.formDrafts = new FormDrafts(this);
    this.reviews = new Reviews(this);
  }

  /** Keeps the state in sync whenever the host is connected. Returns a function that stops and disconnects. */
  start(): () => void {
    const stops = [
      this.overview.start(),
      this.outbox.start(),
      this.formDrafts.start(),
      this.reviews.start(),
      followDeletions(this.connection, this.cache, this.storage, () => this.absence.refresh()),
      () => this.connection.disconnect(),
    ];
    return () => stops.forEach((stop) => stop());
  }
}
