// Names for the parts of the generated method table.

import type {
  BrowserInput,
  ChangeMethods,
  CommandInput,
  DuplexMethods,
  FeedMethods,
  Follow,
  PortMessage,
  QueryMethods,
  Spooled,
  TerminalInput,
  UploadInput,
  WatchInput,
} from "./types";

type Table = ChangeMethods & DuplexMethods & FeedMethods & QueryMethods;

export type Method = keyof Table;
export type ChangeMethod = keyof ChangeMethods;
export type DuplexMethod = keyof DuplexMethods;
export type FeedMethod = keyof FeedMethods;
export type QueryMethod = keyof QueryMethods;

export type Params<M extends Method> = Table[M]["params"];
export type Output<M extends Method> = Table[M]["output"];
export type ScopeOf<M extends Method> = Table[M]["scope"];

/** The messages that a controller may send on a duplex, after its request. */
export type Input<M extends DuplexMethod> = {
  "browser.input": BrowserInput;
  "browser.upload": never;
  "browser.watch": WatchInput;
  "command.run": CommandInput;
  "port.connect": PortMessage;
  "log.export": never;
  "spool.write": never;
  "terminal.attach": TerminalInput;
  "transfer.write": UploadInput;
  "transfer.download": never;
}[M];

export interface Request<M extends Method = Method> {
  method: M;
  params: Params<M>;
  /** The idempotency key. Only change methods have one. */
  id?: string;
  /** For a change: its real parameters, as JSON in the host's spool. */
  spooled?: Spooled;
  /** For a query or a feed: asks for results in parts. It is empty at first, and later a part's cursor. */
  resume?: string;
  /** Asks for the replies of a query or a feed as deltas. */
  follow?: Follow;
}
