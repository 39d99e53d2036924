// The switch that starts a conversation in a new worktree, with its branch and the branch that it begins from.

import { t } from "../../core/i18n";
import { Field } from "../../ui/Field";
import { Option } from "../../ui/Option";
import { Problem } from "../../ui/Page";
import { Select } from "../../ui/Select";
import type { Picks } from "./usePicks";
import type { Plan } from "./usePlan";

export function InWorktree({ plan, typed, pick }: { plan: Plan; typed?: string; pick: (change: Picks) => void }) {
  const { worktree, bases, suggested } = plan;
  return (
    <div className="card">
      <Option
        type="checkbox"
        label={t("worktree.begin")}
        hint={t("worktree.beginHint")}
        checked={worktree !== undefined}
        onChange={({ target }) => pick({ worktree: target.checked })}
      />
      {worktree && (
        <div className="new-branch">
          <Field
            label={t("worktree.branch")}
            required={false}
            maxLength={200}
            placeholder={suggested}
            value={typed ?? suggested}
            onChange={(name) => pick({ branch: name.replace(/\s/g, "-") })}
          />
          {worktree.base && (
            <Select
              label={t("worktree.base")}
              options={[...new Set([...bases, worktree.base])].map((name) => [name, name])}
              value={worktree.base}
              onChange={(base) => pick({ base })}
            />
          )}
          <Problem error={plan.branchIsTaken && t("worktree.taken", { branch: worktree.branch })} />
        </div>
      )}
    </div>
  );
}
