// The host's part of a route. On a hub, `#/m/KEY` comes before the page, so that each history entry names its
// host. A host's own address reaches only that host, so routes there name none.

import type { Key } from "../protocol/types";

/** The hub's own pages belong to no host. */
const HUB_PAGES = ["#/machines", "#/account"];

let openHost: Key | undefined;

/** Sets the host that links lead to unless they name another. Without one, no link names a host. */
export function setOpenHost(host?: Key): void {
  openHost = host;
}

export function withHost(fragment: string, host = openHost): string {
  return openHost && host && !HUB_PAGES.includes(fragment) ? `#/m/${host}${fragment.slice(1) || "/"}` : fragment;
}

export function splitHost(hash: string): { host?: Key; fragment: string } {
  const [, host, rest = "/"] = /^#\/m\/([0-9a-f]{64})(\/.*)?$/.exec(hash) ?? [];
  return { host, fragment: host ? `#${rest}` : hash };
}

/** Makes the address name the open host, without a new history entry. */
export function showOpenHost(): void {
  const wanted = withHost(splitHost(location.hash).fragment);
  if (wanted === location.hash) return;
  history.replaceState(null, "", wanted);
  dispatchEvent(new Event("hashchange"));
}
