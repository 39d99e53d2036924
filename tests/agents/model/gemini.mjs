// Google's Gemini API, with Gemini CLI's tools.

import { chunks, prompts, texts } from './script.mjs';

export const calls = () => ({
  run: (command) => ({ name: 'run_shell_command', input: { command, description: 'Run the command' } }),
  write: (file_path, line) => ({ name: 'write_file', input: { file_path, content: `${line}\n` } }),
  host: (name, input) => ({ name: `mcp_daymark_${name}`, input }),
  plan: (description) => ({ name: 'write_todos', input: { todos: [{ description, status: 'in_progress' }] } }),
});

export function read({ contents, tools = [] }) {
  const history = contents
    .filter(({ role }) => role === 'user')
    .flatMap(({ parts }) => parts)
    .flatMap((part) => {
      const response = part.functionResponse?.response;
      return response ? { result: response.output ?? response.error } : prompts(texts([part]));
    });
  return { history, tools: tools.flatMap((tool) => tool.functionDeclarations ?? []) };
}

export function* stream({ thought, text, call }) {
  const chunk = (parts, finishReason) => ({ candidates: [{ content: { role: 'model', parts }, finishReason }] });
  if (thought) yield chunk([{ text: thought, thought: true }]);
  const parts = call ? [{ functionCall: { name: call.name, args: call.input } }] : chunks(text).map((text) => ({ text }));
  for (const part of parts.slice(0, -1)) yield chunk([part]);
  const usageMetadata = { promptTokenCount: 100, candidatesTokenCount: 20, totalTokenCount: 120 };
  yield { ...chunk(parts.slice(-1), 'STOP'), usageMetadata };
}
