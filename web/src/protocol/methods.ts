// Names for the parts of the generated method table.

import type { ChangeMethods, FeedMethods, QueryMethods } from "./types";

type Table = ChangeMethods & FeedMethods & QueryMethods;

export type Method = keyof Table;
export type ChangeMethod = keyof ChangeMethods;
export type FeedMethod = keyof FeedMethods;
export type QueryMethod = keyof QueryMethods;

export type Params<M extends Method> = Table[M]["params"];
export type Output<M extends Method> = Table[M]["output"];
export type ScopeOf<M extends Method> = Table[M]["scope"];

export interface Request<M extends Method = Method> {
  method: M;
  params: Params<M>;
  /** Only a change has one. */
  id?: string;
}
