// A stand-in for what Tailscale serves: it ends TLS for the sites in FOLDER/serve.json, and passes requests to
// their loopback targets with the headers that the real one adds.
// Usage: node daemon.mjs FOLDER
//
// The sites' names are in no DNS, so it also acts as an HTTPS proxy that leads every name to itself, and lists
// each in FOLDER/connects. It prints both ports as JSON, and ends with its input. FOLDER/ca.crt is its authority.

import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import * as http from "node:http";
import * as https from "node:https";
import { connect } from "node:net";
import { pipeline } from "node:stream";

process.chdir(process.argv[2]);

function issue(name, options = "") {
  const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=${name}`;
  const args = `${request} -keyout ${name}.key -out ${name}.crt ${options}`.trim().split(" ");
  execFileSync("openssl", args, { stdio: "pipe" });
}
issue("ca");
issue("site", "-CA ca.crt -CAkey ca.key -addext subjectAltName=DNS:*.harbour.ts.net -addext basicConstraints=CA:FALSE");

function route({ headers }) {
  const config = existsSync("serve.json") ? JSON.parse(readFileSync("serve.json", "utf8")) : {};
  const target = config.Web?.[headers.host.includes(":") ? headers.host : `${headers.host}:443`]?.Handlers["/"]?.Proxy;
  const added = { "x-forwarded-host": headers.host, "x-forwarded-proto": "https", "x-forwarded-for": "100.64.0.2" };
  return target && { host: "127.0.0.1", port: new URL(target).port, headers: { ...headers, ...added } };
}

const sites = https.createServer({ key: readFileSync("site.key"), cert: readFileSync("site.crt") });
sites.on("request", (request, response) => {
  const to = route(request);
  if (!to) return response.writeHead(404).end();
  const upstream = http.request({ ...to, method: request.method, path: request.url, agent: false }, (answer) =>
    pipeline(answer, response.writeHead(answer.statusCode, answer.headers), () => {}),
  );
  request.pipe(upstream).on("error", () => response.destroy());
});
sites.on("upgrade", (request, socket) => {
  const to = route(request);
  if (!to) return socket.on("error", () => {}).end("HTTP/1.1 404 Not Found\r\ncontent-length: 0\r\n\r\n");
  const upstream = connect({ host: to.host, port: to.port, noDelay: true });
  const headers = Object.entries(to.headers).map(([name, value]) => `${name}: ${value}\r\n`);
  upstream.write(`GET ${request.url} HTTP/1.1\r\n${headers.join("")}\r\n`);
  pipeline(socket, upstream, socket, () => {});
});

const proxy = http.createServer().on("connect", ({ url, headers }, socket) => {
  appendFileSync("connects", `${url} ${headers["proxy-authorization"] ?? ""}\n`);
  socket.write("HTTP/1.1 200 OK\r\n\r\n");
  pipeline(socket, connect({ host: "127.0.0.1", port: sites.address().port, noDelay: true }), socket, () => {});
});

await Promise.all([sites, proxy].map((server) => once(server.listen(0, "127.0.0.1"), "listening")));
console.log(JSON.stringify({ sites: sites.address().port, proxy: proxy.address().port }));
process.stdin.on("end", () => process.exit()).resume();
