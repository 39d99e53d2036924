// Anthropic's messages API, with Claude's tools.

import { QUESTION, chunks, prompts, texts } from './script.mjs';

export const calls = () => ({
  run: (command) => ({ name: 'Bash', input: { command, description: 'Run the command' } }),
  write: (file_path, line) => ({ name: 'Write', input: { file_path, content: `${line}\n` } }),
  host: (name, input) => ({ name: `mcp__daymark__${name}`, input }),
  plan: (subject) => ({ name: 'TaskCreate', input: { subject, description: subject } }),
  question: () => ({ name: 'AskUserQuestion', input: { questions: [{ ...QUESTION, multiSelect: false }] } }),
});

/** Claude wraps a message that steers its turn in an explanation. */
const unwrapped = (text) => /^The user sent a new message while you were working:\n(.*)/.exec(text)?.[1] ?? text;

export function read({ messages, tools = [] }) {
  // Claude merges neighbouring user messages, so one may hold a result and several prompts.
  const history = messages
    .filter(({ role }) => role === 'user')
    .flatMap(({ content }) => (typeof content === 'string' ? [{ text: content }] : content))
    .flatMap((part) =>
      part.type === 'tool_result' ? { result: texts(part.content).join('') } : prompts(texts([part]).map(unwrapped)),
    );
  const planFile = /\/[^\s"]*\/plans\/[^\s"]*\.md/.exec(JSON.stringify(messages))?.[0];
  return { history, tools, planFile };
}

function* block(index, content_block, deltas) {
  yield { type: 'content_block_start', index, content_block };
  for (const delta of deltas) yield { type: 'content_block_delta', index, delta };
  yield { type: 'content_block_stop', index };
}

export function* stream({ thought, text, call }, id, model) {
  const usage = { input_tokens: 100, output_tokens: 20 };
  const message = { id: `msg_${id}`, type: 'message', role: 'assistant', model, content: [], usage };
  yield { type: 'message_start', message };
  if (thought) {
    yield* block(0, { type: 'thinking', thinking: '' }, [
      { type: 'thinking_delta', thinking: thought },
      { type: 'signature_delta', signature: 'unsigned' },
    ]);
  }
  if (call) {
    const use = { type: 'tool_use', id: `toolu_${id}`, name: call.name, input: {} };
    yield* block(0, use, [{ type: 'input_json_delta', partial_json: JSON.stringify(call.input) }]);
  } else {
    const deltas = chunks(text).map((text) => ({ type: 'text_delta', text }));
    yield* block(thought ? 1 : 0, { type: 'text', text: '' }, deltas);
  }
  yield { type: 'message_delta', delta: { stop_reason: call ? 'tool_use' : 'end_turn' }, usage };
  yield { type: 'message_stop' };
}
