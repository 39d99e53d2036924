// A stand-in for GitHub's OAuth web flow, with the replies that its documentation gives.

import { createHash, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

const APP = { client_id: "daymark-test", client_secret: "not-a-secret" };

export class Github {
  user = { id: 583231, login: "octocat" };
  private readonly codes = new Map<string, URLSearchParams>();
  private readonly token = `gho_${randomUUID()}`;
  private readonly server = createServer((request, response) => void this.serve(request, response));

  get config() {
    const url = `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
    return { ...APP, url, api_url: `${url}/api`, sign_up: ["octocat"] };
  }

  async listen(): Promise<void> {
    await once(this.server.listen(0, "127.0.0.1"), "listening");
  }

  close(): void {
    this.server.close().closeAllConnections();
  }

  private async serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { pathname, searchParams } = new URL(request.url ?? "", "http://github");
    const reply = (status: number, type: string, body: string) =>
      void response.writeHead(status, { "content-type": type }).end(body);
    const json = (status: number, body: object) => reply(status, "application/json", JSON.stringify(body));
    switch (`${request.method ?? ""} ${pathname}`) {
      case "GET /login/oauth/authorize":
        return reply(200, "text/html", this.consent(searchParams));
      case "POST /login/oauth/access_token": {
        const answer = this.exchange(new URLSearchParams(await text(request)));
        if (request.headers.accept === "application/json") return json(200, answer);
        return reply(200, "application/x-www-form-urlencoded", String(new URLSearchParams(answer)));
      }
      case "GET /api/user":
        if (!request.headers["user-agent"]) return reply(403, "text/plain", "A User-Agent header is required.");
        if (request.headers.authorization !== `Bearer ${this.token}`) return json(401, { message: "Bad credentials" });
        return json(200, { ...this.user, type: "User", name: null, email: null });
      default:
        return json(404, { message: "Not Found" });
    }
  }

  private consent(asked: URLSearchParams): string {
    const code = randomUUID();
    this.codes.set(code, asked);
    const back = (query: Record<string, string>) =>
      `${asked.get("redirect_uri") ?? ""}?${String(new URLSearchParams({ ...query, state: asked.get("state") ?? "" }))}`;
    return `<a href="${back({ code })}">Authorize</a> <a href="${back({ error: "access_denied" })}">Cancel</a>`;
  }

  private exchange(form: URLSearchParams): Record<string, string> {
    const code = form.get("code") ?? "";
    const asked = this.codes.get(code);
    this.codes.delete(code);
    if (Object.entries(APP).some(([name, value]) => form.get(name) !== value)) {
      return { error: "incorrect_client_credentials" };
    }
    const challenge = createHash("sha256")
      .update(form.get("code_verifier") ?? "")
      .digest("base64url");
    const proven = asked?.get("code_challenge_method") === "S256" && asked.get("code_challenge") === challenge;
    if (!proven) return { error: "bad_verification_code" };
    if (asked.get("redirect_uri") !== form.get("redirect_uri")) return { error: "redirect_uri_mismatch" };
    return { access_token: this.token, scope: "", token_type: "bearer" };
  }
}
