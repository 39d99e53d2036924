// Works out what Start would create, from the user's picks and from what was last used.

import { useEffect, useState } from "react";
import { useStore } from "zustand";
import { useCan, useHost, useOnline, useOverview } from "../host/hooks";
import type { Output, Params, QueryMethod } from "../../core/protocol/methods";
import { query } from "../../core/tunnel/calls";
import { Refusal } from "../../core/tunnel/failure";
import { branchName, isTaken } from "./branchName";
import { useAgents } from "./useAgents";
import { lastStart, type Picks } from "./usePicks";

/** Like `useQuery`, but never gives the answer to earlier parameters, which would be about another workspace. */
function useExactQuery<M extends QueryMethod>(method: M, params: Params<M> | false | undefined) {
  const { connection } = useHost();
  const [answer, setAnswer] = useState<{ json: string; value?: Output<M>; error?: unknown }>();
  const json = params ? JSON.stringify(params) : undefined;
  useEffect(() => {
    if (!json) return;
    const controller = new AbortController();
    query(connection, method, JSON.parse(json) as Params<M>, controller.signal).then(
      (value) => setAnswer({ json, value }),
      (error: unknown) => controller.signal.aborted || setAnswer({ json, error }),
    );
    return () => controller.abort();
  }, [connection, method, json]);
  return answer?.json === json ? answer : undefined;
}

export type Plan = ReturnType<typeof usePlan>;

export function usePlan(picks: Picks, prompt: string) {
  const { conversations = [], workspaces = [] } = useOverview();
  const { key, outbox } = useHost();
  const outgoing = useStore(outbox.messages);
  const [own] = useState(() => lastStart(key));
  const online = useOnline();
  const find = (id?: string) => workspaces.find((it) => it.id === id);

  // The last start on this device goes first, because the latest activity may be a schedule's.
  const latest = find(own.workspace) ? own : conversations.find((it) => !it.parent && find(it.workspace));
  // A worktree belongs to one task, so its parent is offered for the next.
  const parentOf = (id?: string) => find(id)?.worktree?.parent ?? id;
  const place = find(picks.workspace) ?? find(parentOf(latest?.workspace)) ?? workspaces[0];

  const agents = useAgents(place);
  const available = agents.agents?.filter((it) => it.available) ?? [];
  const lastHere = [own, ...conversations].find((it) => parentOf(it.workspace) === parentOf(place?.id));
  const wanted = [picks.agent, lastHere?.agent, latest?.agent, available[0]?.name];
  const agent = wanted.find((name) => available.some((it) => it.name === name));

  const canListOffers = useCan("agent.offers", "agent");
  const last = useExactQuery("agent.offers", canListOffers && place && agent ? { workspace: place.id, agent } : false);
  const picked = place?.id === picks.workspace && agent === picks.agent ? picks.choices : {};

  const canBranch = useCan("worktree.create", "write") && place?.worktree === null;
  const listed = useExactQuery("git.branches", useCan("git.branches", "read") && canBranch && { workspace: place.id });
  const bases = listed?.value?.filter((it) => !it.remote) ?? [];
  const isNoRepository = listed?.error instanceof Refusal && listed.error.message.includes("not a git repository");
  // Without a definite answer, a switch that is on stays on. The prompt must not run in the main folder unasked.
  const isKnown = listed?.value !== undefined || isNoRepository;
  const offersWorktree = canBranch && (isKnown ? bases.length > 0 : !online || picks.worktree === true);
  const taken = [
    ...bases.map(({ name }) => name),
    ...workspaces.flatMap(({ worktree }) => (worktree && worktree.parent === place?.id ? [worktree.branch] : [])),
    ...outgoing.flatMap(({ start }) => start?.worktree?.branch ?? []),
  ];
  const suggested = branchName(prompt, taken);
  const branch = picks.branch?.length ? picks.branch : suggested;
  const base = picks.base ?? (bases.find((it) => it.current) ?? bases[0])?.name;

  return {
    place,
    agents,
    available,
    agent,
    offers: last?.value?.offers,
    /** The remembered choices are sent too, so that the conversation starts with what the screen showed. */
    choices: { ...last?.value?.choices, ...picked },
    offersWorktree,
    bases: bases.map(({ name }) => name),
    suggested,
    worktree: offersWorktree && picks.worktree ? { branch, base } : undefined,
    branchIsTaken: isTaken(branch, taken),
  };
}
