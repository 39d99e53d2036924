// The form of a new schedule, which this tab keeps for each host through a reload.

import * as v from "valibot";
import { useTabText } from "../../ui/useTabText";
import { useHost } from "../host/hooks";
import { REPEATS } from "./presets";

const text = (initial: string) => v.fallback(v.string(), initial);

const shape = v.object({
  prompt: text(""),
  workspace: text(""),
  agent: text(""),
  model: text(""),
  mode: text(""),
  worktree: v.fallback(v.boolean(), false),
  repeat: v.fallback(v.picklist(REPEATS), "daily"),
  time: text("07:00"),
  weekday: v.fallback(v.number(), 1),
  cron: text(""),
  zone: text(Intl.DateTimeFormat().resolvedOptions().timeZone),
});

export type ScheduleDraft = v.InferOutput<typeof shape>;

export function useScheduleDraft() {
  const [json, setJson] = useTabText(`schedule.${useHost().key}`);
  const saved = v.safeParse(v.pipe(v.string(), v.parseJson(), shape), json);
  const draft = saved.success ? saved.output : v.getFallbacks(shape);
  const edit = (change: Partial<ScheduleDraft>) => setJson(JSON.stringify({ ...draft, ...change }));
  return { draft, edit, clear: () => setJson("") };
}
