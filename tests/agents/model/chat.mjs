// OpenAI's chat completions API, with the tools of opencode or of Qwen.

import { QUESTION, chunks, prompts, texts } from './script.mjs';

const OPENCODE = {
  run: (command) => ({ name: 'bash', input: { command, description: 'Run the command' } }),
  write: (filePath, line) => ({ name: 'write', input: { filePath, content: `${line}\n` } }),
  host: (name, input) => ({ name: `daymark_${name}`, input }),
  plan: (content) => ({
    name: 'todowrite',
    input: { todos: [{ content, status: 'in_progress', priority: 'high' }] },
  }),
};

const QWEN = {
  run: (command) => ({ name: 'run_shell_command', input: { command, description: 'Run the command' } }),
  write: (file_path, line) => ({ name: 'write_file', input: { file_path, content: `${line}\n` } }),
  host: (name, input) => ({ name: `mcp__daymark__${name}`, input }),
  plan: (content) => ({ name: 'todo_write', input: { todos: [{ id: '1', content, status: 'in_progress' }] } }),
  question: () => ({ name: 'ask_user_question', input: { questions: [{ ...QUESTION, multiSelect: false }] } }),
};

export const calls = (tools) => (tools.some((tool) => tool.function.name === 'run_shell_command') ? QWEN : OPENCODE);

export function read({ messages, tools = [] }) {
  const history = messages.flatMap(({ role, content }) => {
    if (role === 'tool') return { result: texts(content).join('') };
    // Later parts describe attachments, except that Qwen adds a new prompt to one that got no answer.
    const isPrompt = ({ prompt }, index) => index === 0 || prompt.startsWith('say ');
    return role === 'user' ? prompts(texts(content)).filter(isPrompt) : [];
  });
  return { history, tools };
}

export function* stream({ thought, text, call }, id, model) {
  const chunk = (delta, finish_reason = null) => ({
    id: `chatcmpl-${id}`,
    object: 'chat.completion.chunk',
    model,
    choices: [{ index: 0, delta, finish_reason }],
  });
  yield chunk({ role: 'assistant' });
  if (thought) yield chunk({ reasoning_content: thought });
  if (call) {
    const invocation = { name: call.name, arguments: JSON.stringify(call.input) };
    yield chunk({ tool_calls: [{ index: 0, id: `call_${id}`, type: 'function', function: invocation }] });
  } else {
    for (const content of chunks(text)) yield chunk({ content });
  }
  const usage = { prompt_tokens: 100, completion_tokens: 20, total_tokens: 120 };
  yield { ...chunk({}, call ? 'tool_calls' : 'stop'), usage };
  yield '[DONE]';
}
