// OpenAI's responses API, with Codex's tools.

import { QUESTION, chunks, prompts, texts } from './script.mjs';

// Codex asks permission only to leave its sandbox, so every command asks to.
const exec = (cmd) => ({
  name: 'exec_command',
  input: { cmd, sandbox_permissions: 'require_escalated', justification: 'Run the command', yield_time_ms: 30000 },
});

export const calls = () => ({
  run: exec,
  // Codex recognises this command and treats it as a file edit.
  write: (path, line) => exec(`apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: ${path}\n+${line}\n*** End Patch\nEOF`),
  host: (name, input) => ({ namespace: 'mcp__daymark', name, input }),
  plan: (step) => ({ name: 'update_plan', input: { plan: [{ step, status: 'in_progress' }] } }),
  question: () => ({ name: 'request_user_input', input: { questions: [{ id: 'colour', ...QUESTION }] } }),
});

export function read({ input, tools = [], text }) {
  const history = input.flatMap(({ type, role, content, output }) => {
    if (type === 'function_call_output') return { result: texts(output).join('') };
    // Later parts describe attachments.
    return role === 'user' ? prompts(texts(content)).slice(0, 1) : [];
  });
  // Only side requests ask for structured output. Newer models get their tools inside the input.
  return { history, tools: text?.format ? [] : [...tools, ...input.flatMap((entry) => entry.tools ?? [])] };
}

function* item(empty, deltas, filled) {
  yield { type: 'response.output_item.added', item: empty };
  for (const delta of deltas) yield { ...delta, item_id: empty.id };
  yield { type: 'response.output_item.done', item: { ...empty, ...filled } };
}

export function* stream({ thought, text, call }, id) {
  const response = { id: `resp_${id}` };
  yield { type: 'response.created', response };
  if (thought) {
    const delta = { type: 'response.reasoning_summary_text.delta', summary_index: 0, delta: thought };
    const summary = [{ type: 'summary_text', text: thought }];
    yield* item({ type: 'reasoning', id: `rs_${id}`, summary: [] }, [delta], { summary });
  }
  if (call) {
    const empty = { type: 'function_call', id: `fc_${id}`, call_id: `call_${id}`, name: call.name, namespace: call.namespace, arguments: '' };
    yield* item(empty, [], { arguments: JSON.stringify(call.input) });
  } else {
    const empty = { type: 'message', id: `msg_${id}`, role: 'assistant', content: [] };
    const deltas = chunks(text).map((delta) => ({ type: 'response.output_text.delta', delta }));
    yield* item(empty, deltas, { content: [{ type: 'output_text', text }] });
  }
  const usage = { input_tokens: 100, output_tokens: 20, total_tokens: 120 };
  yield { type: 'response.completed', response: { ...response, usage } };
}
