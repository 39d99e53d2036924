// A push service and its browser in one. It prints a subscription, and then each message: decrypted as in
// RFC 8291, with the claims of its signature as checked by RFC 8292. The path is the status to answer with.
import crypto from "node:crypto";
import http from "node:http";
import { buffer } from "node:stream/consumers";

const own = crypto.createECDH("prime256v1");
const [key, auth] = [own.generateKeys(), crypto.randomBytes(16)];
const print = (value) => console.log(JSON.stringify(value));
const derive = (secret, salt, info, length) => Buffer.from(crypto.hkdfSync("sha256", secret, salt, info, length));

function decrypt(body) {
  const [salt, sender, record] = [body.subarray(0, 16), body.subarray(21, 86), body.subarray(86)];
  const secret = derive(own.computeSecret(sender), auth, Buffer.concat([Buffer.from("WebPush: info\0"), key, sender]), 32);
  const [cek, nonce] = [["aes128gcm", 16], ["nonce", 12]].map(([name, length]) => derive(secret, salt, `Content-Encoding: ${name}\0`, length));
  const cipher = crypto.createDecipheriv("aes-128-gcm", cek, nonce).setAuthTag(record.subarray(-16));
  const padded = Buffer.concat([cipher.update(record.subarray(0, -16)), cipher.final()]);
  return JSON.parse(padded.subarray(0, padded.lastIndexOf(2)));
}

function verify(authorization) {
  const [, signed, claims, signature, signer] = /^vapid t=([\w-]+\.([\w-]+))\.([\w-]+), k=([\w-]+)$/.exec(authorization);
  const [x, y] = [1, 33].map((start) => Buffer.from(signer, "base64url").toString("base64url", start, start + 32));
  const jwk = { key: { kty: "EC", crv: "P-256", x, y }, format: "jwk", dsaEncoding: "ieee-p1363" };
  const valid = crypto.verify("sha256", Buffer.from(signed), jwk, Buffer.from(signature, "base64url"));
  return valid && { signer, ...JSON.parse(Buffer.from(claims, "base64url")) };
}

const server = http.createServer(async (request, response) => {
  print({ ...decrypt(await buffer(request)), vapid: verify(request.headers.authorization), headers: request.headers, path: request.url });
  response.writeHead(Number(request.url.slice(1))).end();
});
server.listen(0, "127.0.0.1", () =>
  print({ origin: `http://127.0.0.1:${server.address().port}`, p256dh: key.toString("base64url"), auth: auth.toString("base64url") }),
);
process.stdin.resume().on("end", () => process.exit());
