// Schemas that validate stored values. A new field must be optional, or come with a migration.

import * as v from "valibot";
import type {
  Agent,
  AskAnswer,
  PreviewKind,
  QueuedMessage,
  Summary,
  TranscriptRecord,
  TurnEnding,
  Welcome,
} from "../protocol/types";

const text = v.string();
const count = v.number();
const flag = v.boolean();
/** Accepts any string for an enum, because a newer host may send values that this client does not know. */
const openEnum = <T extends string>() => v.custom<T>((value) => typeof value === "string");
type Field<K extends TranscriptRecord["kind"], F extends keyof Extract<TranscriptRecord, { kind: K }>> = Extract<
  TranscriptRecord,
  { kind: K }
>[F];

export const key = v.pipe(text, v.regex(/^[0-9a-f]{64}$/));

const welcome: v.GenericSchema<Welcome> = v.object({
  device: key,
  grant: v.object({
    scopes: v.array(openEnum<Welcome["grant"]["scopes"][0]>()),
    workspaces: v.nullable(v.array(text)),
  }),
  host: text,
  version: text,
  epoch: text,
  capabilities: v.array(text),
  paired: v.nullish(text),
});

export const knownHost = v.object({
  key,
  welcome,
  seen: count,
  /** The URL of the hub that relays to this host, or null if the host is reached directly. */
  hub: v.nullish(text),
  /** The account on that hub. */
  account: v.optional(text),
  /** The host's name in the hub's list. */
  listed: v.optional(text),
  /** Other machines that the hub has listed under the same name at the same time. */
  namesakes: v.optional(v.array(key)),
  /** True if this browser has lost its access, and has not regained it. */
  ended: v.optional(flag),
});
export type KnownHost = v.InferOutput<typeof knownHost>;

const attachment = v.object({ id: text, name: text, mime: text, size: count });

/** An attachment whose bytes are in the `files` store. */
const chosenFile = v.object({
  ...attachment.entries,
  /** For a photo that was scaled down: whether this is the scaled version, and the version not chosen. */
  scaled: v.optional(flag),
  other: v.optional(attachment),
});
export type ChosenFile = v.InferOutput<typeof chosenFile>;

export const draft = v.object({
  text,
  mentions: v.array(text),
  attachments: v.array(chosenFile),
  /** The time at which the host is to run the message. */
  at: v.optional(text),
});
export type Draft = v.InferOutput<typeof draft>;

export const formDraft = v.object({
  /** The id of the ask, or of the queued message. */
  id: text,
  conversation: text,
  kind: v.picklist(["note", "edit", "question", "queued"]),
  /** The typed text. For a question, this is its fields written out as a message. */
  text,
  /** True while the text is still the form's initial text. */
  untouched: v.optional(flag),
  fields: v.optional(v.array(v.tuple([text, v.array(text)]))),
  /** The latest `ask.answer` request, kept so that it can be repeated under the same id. */
  answer: v.optional(v.object({ id: text, params: v.custom<AskAnswer>((value) => typeof value === "object") })),
});
export type FormDraft = v.InferOutput<typeof formDraft>;

/** What must be created before a conversation's first prompt can be sent. */
const start = v.object({
  workspace: text,
  agent: text,
  choices: v.record(text, text),
  /** A worktree of `workspace` to create first. `id` is the id of that change. */
  worktree: v.optional(v.object({ id: text, branch: text, base: v.optional(text) })),
  /** Set before the first call. From then on, the host may have created something. */
  begun: v.optional(flag),
});
export type Start = v.InferOutput<typeof start>;

export const outgoing = v.object({
  ...draft.entries,
  /** The auto-incremented key, which orders messages across tabs. */
  place: count,
  id: text,
  host: key,
  conversation: text,
  epoch: text,
  /** The welcome's `paired` time when the message was written. */
  paired: v.nullish(text),
  /** Null for a timed message. A tab of a version without `at` then cannot read it, and does not send it early. */
  now: v.nullable(flag),
  /** The queued message that this one was written to follow. This one waits while that one is on hold. */
  behind: v.optional(text),
  /** When the user asked to send it first. The latest such message goes before all others. */
  ahead: v.optional(count),
  /** The user cancelled it when the host may have had it, so the host must be told. */
  withdrawn: v.optional(flag),
  /** When a withdrawn message was moved to the composer. What was written since is probably its new version. */
  edited: v.optional(count),
  /** Present until the conversation exists. */
  start: v.optional(start),
  /** Set before the first attempt to send. From then on, the host may have the message. */
  tried: flag,
  /** Names the request in the host's spool, if it was large enough to go there. */
  spooled: v.optional(v.object({ sha256: text, size: count })),
  uploaded: v.array(text),
  /** Why the message is not being sent, if it is held. */
  held: v.nullable(v.object({ code: text, message: text })),
});
export type Outgoing = v.InferOutput<typeof outgoing>;

const queued: v.GenericSchema<QueuedMessage> = v.object({
  id: text,
  state: openEnum<QueuedMessage["state"]>(),
  reason: v.nullable(openEnum<NonNullable<QueuedMessage["reason"]>>()),
  urgent: flag,
  at: v.nullish(text),
  continuation: v.nullish(flag),
  text,
  cut: flag,
  attachments: v.array(attachment),
});
export const queue = v.object({ epoch: text, messages: v.array(queued) });

const summary: v.GenericSchema<Summary> = v.object({
  id: text,
  workspace: text,
  agent: text,
  title: text,
  state: openEnum<Summary["state"]>(),
  queued: count,
  blocked: count,
  unread: flag,
  archived: flag,
  active: text,
  parent: v.nullable(text),
  first_unread: v.optional(count),
  preview: v.optional(v.object({ kind: openEnum<PreviewKind>(), text })),
});
const workspace = v.object({
  id: text,
  connection: v.nullable(text),
  path: text,
  name: text,
  worktree: v.nullable(v.object({ parent: text, branch: text, base: text })),
});
const agent: v.GenericSchema<Agent> = v.object({
  name: text,
  title: text,
  available: flag,
  path: v.nullable(text),
  install: v.nullable(text),
});

export const lists = v.object({
  epoch: text,
  conversations: v.array(summary),
  /** The cursor of `chat.list` at which the host had sent these conversations. */
  cursor: v.optional(text),
  partial: v.optional(flag),
  workspaces: v.array(workspace),
  agents: v.array(agent),
});
export type Lists = v.InferOutput<typeof lists>;

const ending: v.GenericSchema<TurnEnding> = v.object({
  turn: count,
  after: count,
  revision: count,
  outcome: openEnum<TurnEnding["outcome"]>(),
  time: text,
  milliseconds: v.nullable(count),
  cost: v.nullable(v.object({ amount: count, currency: text })),
});

/** Describes a cached transcript. `revisions` has one entry for each record from `first` to `last`. */
export const range = v.object({
  epoch: text,
  cursor: count,
  first: count,
  last: count,
  revisions: v.array(count),
  endings: v.optional(v.array(ending)),
  saved: count,
});

const head = {
  id: text,
  order: count,
  revision: count,
  turn: count,
  time: text,
  text,
  length: count,
  agent_message: v.optional(text),
  parent: v.optional(count),
};
const step = v.object({ text, status: openEnum<Field<"plan", "steps">[0]["status"]>() });

export const record: v.GenericSchema<TranscriptRecord> = v.variant("kind", [
  v.object({ ...head, kind: v.picklist(["agent", "thought", "deleted"]) }),
  v.object({
    ...head,
    kind: v.literal("user"),
    message: text,
    attachments: v.array(attachment),
    mentions: v.array(text),
  }),
  v.object({
    ...head,
    kind: v.literal("tool"),
    title: text,
    tool: openEnum<Field<"tool", "tool">>(),
    status: openEnum<Field<"tool", "status">>(),
    input: text,
    input_length: count,
    diff: flag,
  }),
  v.object({ ...head, kind: v.literal("plan"), steps: v.array(step) }),
  v.object({ ...head, kind: v.literal("answer"), title: text, verdict: openEnum<Field<"answer", "verdict">>() }),
  v.object({ ...head, kind: v.literal("notice"), reason: openEnum<Field<"notice", "reason">>() }),
  v.object({ ...head, kind: v.literal("file"), attachment }),
]);
