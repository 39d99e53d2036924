// The form that creates a pull request. It starts from the host's draft, and this tab keeps any edits.

import * as v from "valibot";
import { t } from "../../core/i18n";
import type { PullRequestDraft, WorkspaceId } from "../../core/protocol/types";
import { Field } from "../../ui/Field";
import { Form } from "../../ui/Form";
import { Option } from "../../ui/Option";
import { Loading, Problem } from "../../ui/Page";
import { toast } from "../../ui/Toasts";
import { useAction } from "../../ui/useAction";
import { useTabText } from "../../ui/useTabText";
import { useChange, useHost, useOnline, useQuery } from "../host/hooks";
import { refreshPullRequests } from "./usePullRequest";

/** GitHub's limits. */
const MAX_TITLE = 256;
const MAX_BODY = 65_536;

const shape = v.partial(v.object({ title: v.string(), body: v.string(), base: v.string(), draft: v.boolean() }));

interface Props {
  workspace: WorkspaceId;
  onDone: () => void;
}

export function Create(props: Props) {
  const { value, error } = useQuery("pr.draft", { workspace: props.workspace });
  if (error) return <Problem error={error} />;
  return value ? <Fields drafted={value} {...props} /> : <Loading />;
}

function Fields({ drafted, workspace, onDone }: Props & { drafted: PullRequestDraft }) {
  const { branch, uncommitted } = drafted;
  const [json, setJson] = useTabText(`pull.${useHost().key}.${workspace}.${branch}`);
  const change = useChange();
  const online = useOnline();
  const { run, busy, error } = useAction();
  const saved = v.safeParse(v.pipe(v.string(), v.parseJson(), shape), json);
  const edits = saved.success ? saved.output : {};
  const { title = drafted.title, body = drafted.body, base = drafted.base, draft = false } = edits;
  const edit = (more: typeof edits) => setJson(JSON.stringify({ ...edits, ...more }));

  async function create() {
    const { existed } = await change("pr.create", { workspace, branch, base, title, body, draft });
    toast(t(existed ? "pull.existed" : "pull.created"));
    setJson("");
    refreshPullRequests();
    onDone();
  }

  return (
    <Form submit={() => busy || run(create)}>
      <Field
        label={t("pull.title")}
        autoCapitalize="sentences"
        spellCheck
        maxLength={MAX_TITLE}
        value={title}
        onChange={(title) => edit({ title })}
      />
      <label className="field">
        <span className="label">{t("pull.body")}</span>
        <textarea
          className="input"
          rows={6}
          maxLength={MAX_BODY}
          value={body}
          onChange={({ target }) => edit({ body: target.value })}
        />
      </label>
      <Field label={t("pull.base", { branch })} value={base} onChange={(base) => edit({ base })} />
      <div className="card">
        <Option
          type="checkbox"
          label={t("pull.asDraft")}
          checked={draft}
          onChange={({ target }) => edit({ draft: target.checked })}
        />
      </div>
      {uncommitted && <p className="caution">{t("pull.uncommitted")}</p>}
      <Problem error={error} />
      <button className="button primary" data-guarded disabled={busy || !online}>
        {t("pull.createGo")}
      </button>
    </Form>
  );
}
