// Decides what the scripted model does next, whichever API the agent speaks.

/** What the model says once a tool has run or been refused. */
export const TOOL_REPLY = 'The command **finished**.\n\n- one\n- two\n\n```sh\necho done\n```\n';
/** What the model says to a prompt that is not in the script. */
export const FIXED_REPLY = 'Hello from the scripted model.';
/** What the model says to a request without tools, which is how agents ask for a title. */
export const TITLE = 'Scripted conversation';
/** What the model asks when prompted with `question`. */
export const QUESTION = {
  header: 'Colour',
  question: 'Which colour?',
  options: [
    { label: 'Red', description: 'A warm colour' },
    { label: 'Blue', description: 'A cool colour' },
  ],
};

// Agents write in the user's role too: tagged blocks, instructions, interruptions, attachments, summaries.
const INJECTED = /^(<[a-z_-]+[ >]|# AGENTS\.md|\[Request interrupted|\[Image|\[@|Another language model)/;

/** The history entries for the texts of one user message, without those the agent added. */
export function prompts(texts) {
  return texts
    .map((text) => text.trim())
    .filter((text) => text && !INJECTED.test(text))
    .map((prompt) => ({ prompt }));
}

/** The texts of a message's content, which every API gives as a string or as a list of parts. */
export function texts(content) {
  return typeof content === 'string' ? [content] : (content ?? []).flatMap((part) => part.text ?? []);
}

/** Splits a text in four, so that a client sees it stream. */
export function chunks(text) {
  const characters = [...text];
  const size = Math.ceil(characters.length / 4);
  const parts = [];
  while (characters.length) parts.push(characters.splice(0, size).join(''));
  return parts;
}

/**
 * The next step: `{text, thought?}`, `{call: {name, input}}` or `{status, message}`.
 * `history` holds `{prompt}` and `{result}` entries in order; `calls` builds the agent's tool calls.
 */
export function nextStep({ history, tools, planFile }, calls) {
  if (!tools.length) return { text: TITLE };
  const last = history.findLastIndex((entry) => 'prompt' in entry);
  const [, verb, rest] = /^(\S*)\s*(.*)$/s.exec(history[last]?.prompt ?? '');
  const result = history.slice(last + 1).at(-1)?.result;
  const callThen = (call, text) => (result === undefined ? { call } : { text });

  switch (verb) {
    case 'say':
      return { text: rest || FIXED_REPLY };
    case 'think':
      return { thought: rest, text: FIXED_REPLY };
    case 'run':
      return callThen(calls.run(rest), TOOL_REPLY);
    case 'write': {
      const [, path, line] = /^(\S*)\s*(.*)$/s.exec(rest);
      return callThen(calls.write(path, line), TOOL_REPLY);
    }
    case 'plan':
      return callThen(calls.plan(rest || 'Do the work'), FIXED_REPLY);
    // Claude names the file for its plan in its instructions.
    case 'propose':
      return callThen(calls.write(planFile, rest), FIXED_REPLY);
    case 'question':
      if (!calls.question) return { text: 'This agent cannot ask questions.' };
      return callThen(calls.question(), `The answer was: ${result}`);
    // `tools [[NAME, INPUT], …]` calls the host's tools in turn, and says the last result.
    case 'tools': {
      const done = history.slice(last + 1).filter((entry) => !entry.result.includes('Still waiting'));
      const next = JSON.parse(rest)[done.length];
      return next ? { call: calls.host(...next) } : { text: result };
    }
    // `call [NAMESPACE.]NAME INPUT` calls any tool of the agent's own.
    case 'call': {
      const [, namespace, name, input] = /^(?:(\w+)\.)?(\S*)\s*(.*)$/s.exec(rest);
      return callThen({ namespace, name, input: JSON.parse(input) }, `Called ${name}.`);
    }
    case 'recall': {
      const earlier = history.slice(0, last).flatMap((entry) => entry.prompt ?? []);
      return { text: `Earlier prompts: ${JSON.stringify(earlier)}` };
    }
    // A limit that no agent retries. Qwen goes by the words, and Gemini by the details.
    case 'limit': {
      const details = [{ '@type': 'type.googleapis.com/google.rpc.QuotaFailure', violations: [{ quotaId: 'PerDay' }] }];
      return { status: 429, message: 'Rate limit: your quota is exhausted, and will reset at midnight.', details };
    }
    case 'fail': {
      const status = /^[45]\d\d$/.test(rest) ? Number(rest) : 500;
      return { status, message: status === 429 ? 'Rate limit reached.' : 'Scripted failure.' };
    }
    default:
      return { text: FIXED_REPLY };
  }
}
