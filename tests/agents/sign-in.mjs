// An ACP agent that is signed out until FOLDER/credentials exists. It offers the sign-in methods of the real agents,
// in their bytes. Usage: node sign-in.mjs FOLDER [login]
//
// Like Claude, it opens a session while it is signed out, refuses the prompt, and may not keep that session.
// The prompt `tool` runs a tool first.
// With `login` it is the sign-in for a terminal: it takes the code "open sesame".
// Its link is confirmed when FOLDER/confirmed exists. FOLDER/link replaces the link's address.
import fs from "node:fs";
import path from "node:path";
import readline from "node:readline/promises";
import { setTimeout as sleep } from "node:timers/promises";

const [folder, command] = process.argv.slice(2);
const file = (name) => path.join(folder, name);
const signIn = () => fs.writeFileSync(file("credentials"), "");
const write = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const update = (update) => write({ method: "session/update", params: { sessionId: "one", update } });
fs.mkdirSync(folder, { recursive: true });

if (command === "login") {
  fs.writeFileSync(file("login.pid"), `${process.pid}`);
  const terminal = readline.createInterface({ input: process.stdin, output: process.stdout });
  console.log("Visit https://example.com/authorize?state=SECRET-STATE");
  const code = await terminal.question("Paste code here > ");
  if (code === "open sesame") signIn();
  else console.log("That code is wrong.");
  process.exit(code === "open sesame" ? 0 : 1);
}

const methods = {
  initialize({ clientCapabilities: { auth, elicitation } }) {
    const authMethods = [
      auth?.terminal && { id: "terminal", name: "Subscription", description: "Use a subscription", type: "terminal", args: ["login"] },
      elicitation?.url && { id: "device-code", name: "Device code", description: "Enter a one-time code on a web page" },
      { id: "api-key", name: "API Key", _meta: { "api-key": { provider: "example" } } },
    ];
    return { protocolVersion: 1, agentCapabilities: { sessionCapabilities: { resume: {} } }, authMethods: authMethods.filter(Boolean) };
  },
  async authenticate(_, requestId) {
    const url = fs.existsSync(file("link")) ? fs.readFileSync(file("link"), "utf8") : "https://example.com/device";
    const message = "Sign in and enter this code: WXYZ-1234";
    write({ id: "link", method: "elicitation/create", params: { mode: "url", requestId, url, message, elicitationId: "1" } });
    while (!fs.existsSync(file("confirmed"))) await sleep(10);
    signIn();
    write({ method: "elicitation/complete", params: { elicitationId: "1" } });
    return {};
  },
  "session/new": () => ({ sessionId: "one" }),
  "session/resume"() {
    throw { code: -32002, message: "Resource not found" };
  },
  "session/prompt"({ prompt }) {
    const text = prompt.map((block) => block.text).join();
    if (text === "tool") update({ sessionUpdate: "tool_call", toolCallId: "1", title: "Work", status: "completed" });
    if (!fs.existsSync(file("credentials"))) throw { code: -32000, message: "Authentication required" };
    update({ sessionUpdate: "agent_message_chunk", content: { type: "text", text: `You said: ${text}` } });
    return { stopReason: "end_turn" };
  },
};

readline.createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params } = JSON.parse(line);
  if (!method || id === undefined) return;
  try {
    write({ id, result: await methods[method](params, id) });
  } catch ({ code = -32601, message }) {
    write({ id, error: { code, message } });
  }
});
