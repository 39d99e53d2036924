// Finds a branch to switch to, or creates one.

import { Check, Cloud, GitBranch, Plus } from "lucide-react";
import { useState } from "react";
import { useChange, useQuery } from "../host/hooks";
import { t } from "../../core/i18n";
import { Problem } from "../../ui/Page";
import { Sheet } from "../../ui/Sheet";
import { PendingResult } from "../../ui/Split";
import { useAction } from "../../ui/useAction";
import type { Git } from "./git";

/** Branches beyond this many are found by typing. */
const MAX_SHOWN = 100;

export function Branches({ git, canSwitch, onClose }: { git: Git; canSwitch: boolean; onClose: () => void }) {
  const { workspace } = git;
  const branches = useQuery("git.branches", { workspace });
  const [typed, setTyped] = useState("");
  const change = useChange();
  const { run, error } = useAction();
  const go = (branch: string, create: boolean) =>
    run(() => git.attempt(() => change("git.switch", { workspace, branch, create })).then(onClose));

  const wanted = typed.trim().replace(/\s+/g, "-");
  const found = branches.value?.filter(({ name }) => name.toLowerCase().includes(wanted.toLowerCase()));
  const canCreate = canSwitch && wanted && found?.every(({ name }) => name !== wanted);
  return (
    <Sheet title={t("branches.title")} onClose={onClose}>
      <input
        className="input"
        type="search"
        aria-label={t(canSwitch ? "branches.findOrCreate" : "branches.find")}
        placeholder={t(canSwitch ? "branches.findOrCreate" : "branches.find")}
        autoCapitalize="none"
        spellCheck={false}
        value={typed}
        onChange={(event) => setTyped(event.target.value)}
      />
      {git.canWrite && !canSwitch && <p className="soft">{t("worktree.fixed")}</p>}
      <Problem error={error} />
      {!found && <PendingResult error={branches.error} />}
      <fieldset className="card branches" data-guarded disabled={git.blocked}>
        {found?.slice(0, MAX_SHOWN).map(({ name, current, remote }) => {
          const Row = canSwitch && !current ? "button" : "div";
          return (
            <Row
              key={`${String(remote)} ${name}`}
              className="menu-item"
              aria-current={current}
              onClick={Row === "button" ? () => go(name, false) : undefined}
            >
              {remote ? <Cloud /> : <GitBranch />}
              <span className="grow clip">{name}</span>
              {current && <Check />}
            </Row>
          );
        })}
        {canCreate && (
          <button className="menu-item" onClick={() => go(wanted, true)}>
            <Plus />
            <span className="grow clip">{t("branches.create", { name: wanted })}</span>
          </button>
        )}
      </fieldset>
      {found && found.length > MAX_SHOWN && <p className="soft">{t("branches.more")}</p>}
    </Sheet>
  );
}
