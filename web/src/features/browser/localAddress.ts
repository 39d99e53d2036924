// Recognises the addresses of servers on a workspace's own machine.

const LOCAL_NAME = /^(localhost|.+\.localhost|127\.\d+\.\d+\.\d+|\[::1?\]|0\.0\.0\.0)$/;

/** Parses an HTTP address on loopback. Servers often print `0.0.0.0` or `[::]`, which become `localhost`. */
export function parseLocalAddress(address: string): URL | undefined {
  try {
    const url = new URL(address);
    if (!["http:", "https:"].includes(url.protocol) || !LOCAL_NAME.test(url.hostname)) return undefined;
    if (["0.0.0.0", "[::]"].includes(url.hostname)) url.hostname = "localhost";
    return url;
  } catch {
    return undefined;
  }
}

export const isLocalAddress = (address: string) => parseLocalAddress(address) !== undefined;

export const portOf = (url: URL) => Number(url.port || (url.protocol === "https:" ? 443 : 80));
