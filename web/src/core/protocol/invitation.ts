// Reads invitation links.

import { base64urlnopad, hex } from "@scure/base";
import type { Key } from "./types";

interface InvitationCode {
  host: Key;
  secret: Key;
}

/** Accepts a whole link or its fragment, and ignores any text that a chat app has put around it. */
export function readInvitation(link: string): InvitationCode | undefined {
  const code = /#pair=([\w-]{86})(?![\w-])/.exec(link)?.[1];
  if (!code) return undefined;
  try {
    const bytes = base64urlnopad.decode(code);
    return { host: hex.encode(bytes.subarray(0, 32)), secret: hex.encode(bytes.subarray(32)) };
  } catch {
    return undefined;
  }
}
