// A scripted model server on loopback, for real agents to talk to. The script is in model/script.mjs.

import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { realpathSync } from 'node:fs';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import * as chat from './model/chat.mjs';
import * as gemini from './model/gemini.mjs';
import * as messages from './model/messages.mjs';
import * as responses from './model/responses.mjs';
import { nextStep } from './model/script.mjs';

export { FIXED_REPLY, QUESTION, TITLE, TOOL_REPLY } from './model/script.mjs';

/** Each API, by how its path ends. */
const APIS = [
  ['/v1/chat/completions', chat],
  ['/v1/messages', messages],
  ['/v1/responses', responses],
  [':streamGenerateContent', gemini],
];

function sendJson(response, status, body, headers = {}) {
  response.writeHead(status, { 'content-type': 'application/json', ...headers });
  response.end(JSON.stringify(body));
}

function sendError(response, status, message, details) {
  const type = status === 429 ? 'rate_limit_error' : 'api_error';
  // Without these, agents back off for minutes before they report the failure.
  const headers = { 'x-should-retry': 'false', 'retry-after-ms': '10' };
  sendJson(response, status, { type: 'error', error: { type, message, code: status, details } }, headers);
}

async function answer(request, response, requests) {
  const [path] = request.url.split('?');
  if (path === '/requests') return sendJson(response, 200, requests);
  const api = request.method === 'POST' && APIS.find(([ending]) => path.endsWith(ending))?.[1];
  if (!api) return sendError(response, 404, `The scripted model has no ${request.method} ${path}.`);

  const keys = ['authorization', 'x-api-key', 'x-goog-api-key'].map((name) => request.headers[name]);
  if (!keys.some((key) => key?.endsWith('dummy'))) return sendError(response, 401, 'Incorrect API key provided.');

  const body = await json(request);
  requests.push(body);
  const conversation = api.read(body);
  const step = nextStep(conversation, api.calls(conversation.tools));
  if (step.status) return sendError(response, step.status, step.message, step.details);

  response.writeHead(200, { 'content-type': 'text/event-stream' });
  for (const event of api.stream(step, randomUUID().replaceAll('-', ''), body.model)) {
    if (event.type) response.write(`event: ${event.type}\n`);
    response.write(`data: ${typeof event === 'string' ? event : JSON.stringify(event)}\n\n`);
  }
  response.end();
}

/** Starts the server on a free port. `requests` collects the body of every call to the model. */
export async function startModel() {
  const requests = [];
  const server = createServer((request, response) => {
    answer(request, response, requests).catch((error) =>
      response.headersSent ? response.destroy() : sendError(response, 400, error.message),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () =>
    new Promise((resolve) => {
      server.close(() => resolve());
      server.closeAllConnections();
    });
  return { url: `http://127.0.0.1:${server.address().port}`, requests, close };
}

if (process.argv[1] && realpathSync(process.argv[1]) === fileURLToPath(import.meta.url)) {
  const { url, close } = await startModel();
  console.log(JSON.stringify({ url }));
  // Tied to stdin so that it cannot outlive a test that was killed.
  process.stdin.on('end', close).resume();
}
