// The form for choosing a device's scopes and workspaces. It explains what each scope allows.

import { useState, type ReactNode } from "react";
import { useConnection, useOverview } from "../host/hooks";
import { t } from "../../core/i18n";
import type { Grant, Scope } from "../../core/protocol/types";
import { Form } from "../../ui/Form";
import { Option } from "../../ui/Option";
import { Problem } from "../../ui/Page";
import { toggled } from "../../ui/toggled";
import { useAction } from "../../ui/useAction";

const SCOPES: Scope[] = ["read", "agent", "write", "terminal", "browser", "admin"];

export const DEFAULT_GRANT: Grant = { scopes: ["read", "agent"], workspaces: null };

export function describeGrant({ scopes, workspaces }: Grant): string {
  const where = workspaces ? t("grant.some", { count: workspaces.length }) : t("grant.all");
  const names = scopes.map((scope) => t(`permission.${scope}`));
  return t("grant.summary", { scopes: names.join(", ") || t("grant.nothing"), where });
}

export function GrantForm({
  initial,
  verb,
  act,
  children,
}: {
  initial: Grant;
  verb: string;
  act: (grant: Grant) => Promise<unknown>;
  children?: ReactNode;
}) {
  const [scopes, setScopes] = useState(initial.scopes);
  const [workspaces, setWorkspaces] = useState(initial.workspaces);
  const known = useOverview().workspaces;
  const seesAll = useConnection().welcome?.grant.workspaces === null;
  // An admin that is limited to some workspaces cannot distinguish a removed workspace from a hidden one.
  const removed = initial.workspaces?.filter((id) => seesAll && known?.every((it) => it.id !== id)) ?? [];
  const choices = [
    ...(known ?? []),
    ...removed.map((id) => ({ id, name: t("grant.removed"), path: t("grant.removedHint") })),
  ];
  const { run, busy, error } = useAction();
  return (
    <Form submit={() => run(() => act({ scopes, workspaces }))}>
      <fieldset>
        <legend className="heading">{t("grant.scopes")}</legend>
        <div className="card">
          {SCOPES.map((scope) => (
            <Option
              key={scope}
              type="checkbox"
              label={t(`permission.${scope}`)}
              hint={t(`scope.${scope}`)}
              checked={scopes.includes(scope)}
              onChange={() => setScopes(toggled(scopes, scope))}
            />
          ))}
        </div>
      </fieldset>
      <fieldset>
        <legend className="heading">{t("grant.where")}</legend>
        <div className="card">
          <Option
            type="checkbox"
            label={t("grant.everywhere")}
            checked={!workspaces}
            onChange={() => setWorkspaces(workspaces ? null : [])}
          />
          {workspaces &&
            choices.map(({ id, name, path }) => (
              <Option
                key={id}
                type="checkbox"
                label={name}
                hint={path}
                checked={workspaces.includes(id)}
                onChange={() => setWorkspaces(toggled(workspaces, id))}
              />
            ))}
        </div>
      </fieldset>
      {children}
      <Problem error={error} />
      <button className="button primary" data-guarded disabled={busy || !scopes.length}>
        {verb}
      </button>
    </Form>
  );
}
