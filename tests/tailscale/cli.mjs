// A stand-in for the `tailscale` command of version 1.103: `status`, `serve` and `funnel`.
// Usage: node cli.mjs FOLDER ARGUMENTS...
//
// FOLDER/node.json may override the fields of `node` below. FOLDER/serve.json is the serve config, which
// daemon.mjs acts on. Each call is appended to FOLDER/calls.

import { appendFileSync, existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";

const [folder, verb, ...args] = process.argv.slice(2);
const read = (name) => (existsSync(join(folder, name)) ? JSON.parse(readFileSync(join(folder, name), "utf8")) : null);
const node = {
  name: "desk.harbour.ts.net",
  state: "Running",
  daemon: true,
  https: true,
  funnel: true,
  operator: true,
  /** Whether the command waits for a missing feature to be enabled. The control server decides that. */
  waits: true,
  /** Whether the command fails after its change has taken effect. */
  hangsUp: false,
  ...read("node.json"),
};
const signedIn = node.state !== "NeedsLogin";

function fail(message) {
  console.error(message);
  process.exit(1);
}

function status() {
  const capabilities = ["https", "funnel"].filter((name) => signedIn && node[name]);
  return {
    Version: "1.103.0",
    BackendState: node.state,
    Self: {
      DNSName: signedIn ? `${node.name}.` : "",
      CapMap: Object.fromEntries(capabilities.map((name) => [name, null])),
    },
    CertDomains: signedIn && node.https ? [node.name] : null,
    Peer: null,
  };
}

/** The real command succeeds without serving anything, or waits until an admin has used the link. */
async function offerFeature() {
  console.log(`\n${verb} is not enabled on your tailnet.\nTo enable, visit:`);
  console.log(`\n         https://login.tailscale.com/f/${verb}?node=n1\n`);
  if (node.waits) await new Promise((resolve) => setTimeout(resolve, 600_000));
  process.exit(0);
}

function remove(config, site, port, path) {
  const handlers = config.Web[site]?.Handlers ?? {};
  const paths = Object.keys(handlers).filter((it) => path === undefined || it === path);
  if (!paths.length) fail("error: failed to remove web serve: handler does not exist");
  for (const it of paths) delete handlers[it];
  if (Object.keys(handlers).length) return;
  delete config.Web[site];
  delete config.TCP[port];
  delete config.AllowFunnel[site];
}

async function change() {
  const options = { bg: { type: "boolean" }, https: { type: "string" }, "set-path": { type: "string" } };
  const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
  const { bg, https: port = "443", "set-path": path } = values;
  const site = `${node.name}:${port}`;
  const config = { TCP: {}, Web: {}, AllowFunnel: {}, ...read("serve.json") };
  if (positionals.at(-1) === "off") {
    remove(config, site, port, path);
  } else {
    if (!bg || !positionals[0].startsWith("http://")) fail(`the stand-in does not do ${args.join(" ")}`);
    if (!node.https || (verb === "funnel" && !node.funnel)) await offerFeature();
    if (config.TCP[port]?.TCPForward) fail("error: failed apply web serve: cannot serve web; already serving TCP");
    config.TCP[port] = { HTTPS: true };
    config.Web[site] = { Handlers: { ...config.Web[site]?.Handlers, [path ?? "/"]: { Proxy: positionals[0] } } };
    // Funnel belongs to the port, so either command changes it for every site there.
    if (verb === "funnel") config.AllowFunnel[site] = true;
    else delete config.AllowFunnel[site];
  }
  if (!node.operator) {
    fail("sending serve config: Access denied: serve config denied\n\nTo not require root, set an operator.");
  }
  const used = Object.entries(config).filter(([, table]) => Object.keys(table).length);
  writeFileSync(join(folder, "serve.new"), JSON.stringify(Object.fromEntries(used)));
  renameSync(join(folder, "serve.new"), join(folder, "serve.json"));
  if (node.hangsUp) fail("unexpected EOF");
}

appendFileSync(join(folder, "calls"), `${[verb, ...args].join(" ")}\n`);
if (!node.daemon) fail("failed to connect to local tailscaled; it doesn't appear to be running");
if (verb === "status") console.log(JSON.stringify(status(), null, 2));
else if (args[0] === "status") console.log(JSON.stringify(signedIn ? read("serve.json") : null, null, 2));
else await change();
