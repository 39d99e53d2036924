// Signs in with GitHub in two steps: redirecting to GitHub, and handling the redirect back.

import { t } from "../../core/i18n";
import { tab } from "../../core/storage/tab";
import { LocalRefusal } from "../../core/tunnel/failure";
import type { Hub } from "../../core/hub/hub";

export async function leaveForGithub(hub: Hub): Promise<void> {
  const [{ signOuts }, { flow, url }] = await Promise.all([hub.beginSignIn(), hub.callAnonymously("github.begin", {})]);
  tab.set("github", [flow, signOuts, location.hash].join(" "));
  location.assign(url);
}

export async function returnFromGithub(hub: Hub, callback: string): Promise<void> {
  const [flow, signOuts, route] = tab.get("github")?.split(" ") ?? [];
  tab.clear("github");
  const query = new URLSearchParams(callback);
  const code = query.get("code");
  const state = query.get("state") ?? "";
  if (!flow) throw new LocalRefusal("sign_in_failed", t("signIn.githubElsewhere"));
  if (route) location.replace(route);
  if (!code) throw new LocalRefusal("sign_in_failed", t("signIn.githubRefused"));
  await hub.adopt(await hub.callAnonymously("github.finish", { flow, state, code, device: hub.device }), {
    signOuts: Number(signOuts),
  });
}
