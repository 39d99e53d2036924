// The WebAuthn ceremonies: creating a passkey, and signing in with one.

import {
  startAuthentication,
  startRegistration,
  type PublicKeyCredentialCreationOptionsJSON as CreationOptions,
  type PublicKeyCredentialRequestOptionsJSON as RequestOptions,
} from "@simplewebauthn/browser";
import { t } from "../../core/i18n";
import type { JsonValue, PasskeyOffer, SignIn } from "../../core/protocol/types";
import { LocalRefusal } from "../../core/tunnel/failure";
import type { Hub } from "../../core/hub/hub";

export async function signInWithPasskey(hub: Hub): Promise<void> {
  const [outset, { flow, options }] = await Promise.all([
    hub.beginSignIn(),
    hub.callAnonymously("passkey.challenge", {}),
  ]);
  const credential = await ceremony(options, (optionsJSON: RequestOptions) => startAuthentication({ optionsJSON }));
  await hub.adopt(await hub.callAnonymously("passkey.prove", { flow, credential, device: hub.device }), outset);
}

/** Signs in to the link's account, or to a new account, replacing any current sign-in. */
export async function signInWithNewPasskey(hub: Hub, offer: PasskeyOffer): Promise<void> {
  const { signOuts, token } = await hub.read();
  await hub.adopt(await register(hub, offer), { signOuts, replaces: token });
}

/**
 * Registering a passkey also creates a session. This browser already has one, so `adopt` ends the new one.
 */
export async function addPasskeyHere(hub: Hub): Promise<void> {
  const [outset, { link }] = await Promise.all([hub.beginSignIn(), hub.call("passkey.link", {})]);
  await hub.adopt(await register(hub, { link }), outset);
}

async function register(hub: Hub, offer: PasskeyOffer): Promise<SignIn> {
  const { flow, options } = await hub.callAnonymously("passkey.offer", offer);
  const credential = await ceremony(options, (optionsJSON: CreationOptions) => startRegistration({ optionsJSON }));
  return hub.callAnonymously("passkey.add", { flow, credential, device: hub.device });
}

/** The options and the credential only pass between the hub and the browser, so they are not typed here. */
async function ceremony(options: unknown, perform: (options: never) => Promise<unknown>): Promise<JsonValue> {
  if (!("PublicKeyCredential" in window)) {
    throw new LocalRefusal("sign_in_failed", t(isSecureContext ? "passkey.unsupported" : "passkey.insecure"));
  }
  try {
    return (await perform(options as never)) as JsonValue;
  } catch (error) {
    const { name, message } = error as Error;
    if (name === "NotAllowedError") throw new LocalRefusal("cancelled", t("passkey.cancelled"));
    if (name === "InvalidStateError") throw new LocalRefusal("exists", t("passkey.exists"));
    throw new LocalRefusal("sign_in_failed", t("failure.browser", { detail: message }));
  }
}
