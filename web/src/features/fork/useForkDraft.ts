// What the user has chosen for a fork, which this tab keeps through a reload, and the call that makes it once.

import { v7 as uuid } from "uuid";
import * as v from "valibot";
import type { ChatFork } from "../../core/protocol/types";
import { change } from "../../core/tunnel/calls";
import { isRefusal } from "../../core/tunnel/failure";
import { useTabText } from "../../ui/useTabText";
import { useHost } from "../host/hooks";
import type { ForkRequest } from "./request";

const shape = v.partial(
  v.object({
    text: v.string(),
    agent: v.string(),
    files: v.picklist(["keep", "undo", "worktree"]),
    branch: v.string(),
    /** The attachments of the earlier prompt to leave out. */
    dropped: v.array(v.string()),
    /** The id of the change, and so of the fork. */
    id: v.string(),
  }),
);

export type ForkDraft = v.InferOutput<typeof shape>;

export function useForkDraft({ conversation, kind, order = 0 }: ForkRequest) {
  const { connection } = useHost();
  const [json, setJson] = useTabText(`fork.${conversation}.${kind}.${order}`);
  const saved = v.safeParse(v.pipe(v.string(), v.parseJson(), shape), json);
  const draft: ForkDraft = saved.success ? saved.output : {};
  const edit = (more: ForkDraft) => setJson(JSON.stringify({ ...draft, ...more }));

  /** Repeats the id of an earlier try, which may have made the fork. `settled` is saved with the id. */
  async function fork(params: ChatFork, settled: ForkDraft) {
    const attempt = (id: string) => {
      edit({ ...settled, id });
      return change(connection, "chat.fork", params, id);
    };
    const forked = await attempt(draft.id ?? uuid()).catch((error: unknown) => {
      // The earlier try asked for something else, or failed and used up its id.
      if (draft.id && isRefusal(error, "conflict")) return attempt(uuid());
      throw error;
    });
    setJson("");
    return forked;
  }
  return { draft, edit, fork };
}
