// Uploads attachments from the moment they are chosen. Their bytes are in this browser's storage and the host
// keeps what it has received, so an upload resumes after a lost link or a reload.

import { base64 } from "@scure/base";
import { createStore } from "zustand/vanilla";
import { MAX_UNSPOOLED } from "../protocol/limits";
import type { Attachment, AttachmentId, ConversationId, Spooled } from "../protocol/types";
import type { Storage } from "../storage/database";
import { loadFile, NEW_CONVERSATION } from "../storage/drafts";
import type { Outgoing } from "../storage/shapes";
import { call, change, retryAcrossLinks } from "../tunnel/calls";
import type { Connection } from "../tunnel/connection";
import { ConnectionLost } from "../tunnel/failure";
import { asBulk, spool, withSpooled } from "../tunnel/spool";

/** How many large files are on their way at once. A file does not wait for those that are less wanted. */
const MAX_ACTIVE = 2;
/** A file up to this size goes in one request, as base64, and waits for no other. */
const MAX_INLINE = MAX_UNSPOOLED / 2;

interface Job {
  /** The host takes a file only for a conversation that exists. For `NEW_CONVERSATION` it gets just the bytes. */
  conversation: ConversationId;
  done: Promise<void>;
  stop: AbortController;
  /** Set while the job waits for its turn. */
  start?: () => void;
  isActive: boolean;
  /** When a message last waited for it. Such a file goes before those that are only in drafts. */
  wanted: number;
  spooled?: Spooled;
}

/** What tabs tell each other: how much of a file the host has, or that it is no longer to be uploaded. */
interface News {
  id: AttachmentId;
  stored?: number;
}

export class Uploads {
  /** How many bytes the host has of each attachment. */
  readonly stored = createStore<Partial<Record<AttachmentId, number>>>(() => ({}));
  /** Why an attachment's last upload failed. */
  readonly failures = createStore<Partial<Record<AttachmentId, unknown>>>(() => ({}));
  private readonly jobs = new Map<AttachmentId, Job>();
  private tabs?: BroadcastChannel;

  constructor(
    private readonly storage: Storage,
    private readonly connection: Connection,
  ) {}

  /** Returns a function that stops every upload. */
  start(): () => void {
    const tabs = (this.tabs = new BroadcastChannel("daymark.uploads"));
    tabs.onmessage = ({ data }: MessageEvent<News>) => this.apply(data);
    return () => {
      this.tabs = undefined;
      tabs.close();
      for (const id of [...this.jobs.keys()]) this.apply({ id });
    };
  }

  /** Starts uploading files. If one fails, the message that has it tries again. */
  begin(conversation: ConversationId, files: Attachment[]): void {
    for (const file of files) this.job(conversation, file);
  }

  /** Resolves once the host has the files. Aborting `signal` ends only the wait. */
  finish(conversation: ConversationId, files: Attachment[], signal: AbortSignal): Promise<unknown> {
    const jobs = files.map((file) => this.job(conversation, file));
    const now = Date.now();
    for (const job of jobs) job.wanted = now;
    this.startNext();
    return new Promise((resolve, reject) => {
      const abort = () => reject(new ConnectionLost("disconnected"));
      Promise.all(jobs.map(({ done }) => done)).then(resolve, reject);
      signal.addEventListener("abort", abort);
      if (signal.aborted) abort();
    });
  }

  /** Stops these uploads in every tab, and forgets how far they got. */
  forget(files: Attachment[]): void {
    for (const { id } of files) this.announce({ id });
  }

  /** Like `forget`, and removes the files from the host. If it cannot be told, they expire there. */
  discard(conversation: ConversationId, files: Attachment[]): void {
    const requests = files
      .map(({ id }) => ({ conversation, attachment: id, spooled: this.jobs.get(id)?.spooled }))
      .filter(({ spooled }) => spooled !== undefined || conversation !== NEW_CONVERSATION);
    this.forget(files);
    for (const params of requests) change(this.connection, "attachment.discard", params).catch(() => undefined);
  }

  /** Removes what the host has received of a large message. No attachment has the message's id, so none goes. */
  discardText({ conversation, id, spooled }: Outgoing): void {
    if (!spooled) return;
    change(this.connection, "attachment.discard", { conversation, attachment: id, spooled }).catch(() => undefined);
  }

  private job(conversation: ConversationId, file: Attachment): Job {
    const known = this.jobs.get(file.id);
    if (known && (known.conversation !== NEW_CONVERSATION || conversation === NEW_CONVERSATION)) return known;
    // The first prompt's conversation now exists. The new job resumes from the bytes that the host has.
    if (known) this.forget([file]);
    const job: Job = { conversation, done: Promise.resolve(), stop: new AbortController(), isActive: false, wanted: 0 };
    this.jobs.set(file.id, job);
    job.done = this.upload(conversation, file, job).finally(() => {
      job.isActive = false;
      this.startNext();
    });
    if (this.failures.getState()[file.id]) this.failures.setState({ [file.id]: undefined });
    job.done.catch((error: unknown) => {
      if (this.jobs.get(file.id) !== job) return;
      this.jobs.delete(file.id);
      this.failures.setState({ [file.id]: error });
    });
    return job;
  }

  private async upload(conversation: ConversationId, { id, name, mime, size }: Attachment, job: Job): Promise<void> {
    const { signal } = job.stop;
    const progress = (stored: number) => this.announce({ id, stored });
    const request = (content: { data: string } | { spooled: Spooled }) =>
      ({ method: "attachment.put", id, params: { conversation, name, mime, ...content } }) as const;
    const isNew = conversation === NEW_CONVERSATION;
    try {
      if (size <= MAX_INLINE) {
        const put = request({ data: base64.encode(await loadFile(this.storage, id)) });
        if (!isNew) await retryAcrossLinks(this.connection, signal, (link) => call(link, put, signal));
      } else {
        await new Promise<void>((start) => {
          job.start = start;
          this.startNext();
        });
        const bulk = await asBulk(new Blob([await loadFile(this.storage, id)]), signal, progress);
        const put = request({ spooled: (job.spooled = bulk.spooled) });
        await retryAcrossLinks<unknown>(this.connection, signal, (link) =>
          isNew ? spool(link, [bulk], signal) : withSpooled(link, [bulk], signal, () => call(link, put, signal)),
        );
      }
    } catch (error) {
      throw signal.aborted ? new ConnectionLost("disconnected") : error;
    }
    progress(size);
  }

  private startNext(): void {
    const jobs = [...this.jobs.values()];
    const waiting = jobs.filter(({ start }) => start).sort((a, b) => b.wanted - a.wanted);
    for (const job of waiting) {
      if (jobs.filter(({ isActive, wanted }) => isActive && wanted >= job.wanted).length >= MAX_ACTIVE) return;
      job.start?.();
      Object.assign(job, { start: undefined, isActive: true });
    }
  }

  private announce(news: News): void {
    this.tabs?.postMessage(news);
    this.apply(news);
  }

  private apply({ id, stored }: News): void {
    const others = Object.entries(this.stored.getState()).filter(([other]) => other !== id);
    this.stored.setState(Object.fromEntries(stored === undefined ? others : [...others, [id, stored]]), true);
    if (stored !== undefined) return;
    const job = this.jobs.get(id);
    this.jobs.delete(id);
    job?.stop.abort();
    job?.start?.();
  }
}
