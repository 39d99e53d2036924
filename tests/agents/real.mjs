// Configures a real agent in a fresh home folder, so that it talks only to the scripted model.

import { existsSync, mkdirSync, realpathSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

const here = dirname(fileURLToPath(import.meta.url));

function write(path, text) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

function installed(name) {
  const path = join(here, 'node_modules/.bin', name);
  if (!existsSync(path)) throw new Error(`${name} is not installed: run ${join(here, 'install')}`);
  return path;
}

function opencode(home, url, key) {
  const model = { limit: { context: 200000, output: 8000 }, modalities: { input: ['text', 'image'], output: ['text'] } };
  const config = {
    model: 'mock/m1',
    enabled_providers: ['mock'],
    share: 'disabled',
    permission: { bash: 'ask', edit: 'ask' },
    provider: {
      mock: {
        npm: '@ai-sdk/openai-compatible',
        options: { baseURL: `${url}/v1`, apiKey: key },
        models: { m1: model, m2: model },
      },
    },
  };
  const env = {
    OPENCODE_CONFIG_CONTENT: JSON.stringify(config),
    OPENCODE_PURE: '1',
    OPENCODE_DISABLE_AUTOUPDATE: '1',
    OPENCODE_DISABLE_MODELS_FETCH: '1',
    OPENCODE_DISABLE_DEFAULT_PLUGINS: '1',
    OPENCODE_DISABLE_LSP_DOWNLOAD: '1',
    OPENCODE_DISABLE_CLAUDE_CODE: '1',
    npm_config_offline: 'true',
  };
  return { command: installed('opencode'), args: ['acp'], env };
}

function claude(home, url, key) {
  // Without the `ask` rule, Claude runs commands that it judges read-only unasked.
  const settings = { permissions: { defaultMode: 'default', ask: ['Bash'] } };
  write(join(home, '.claude/settings.json'), JSON.stringify(settings));
  const env = {
    ANTHROPIC_BASE_URL: url,
    ANTHROPIC_API_KEY: key,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    DISABLE_AUTOUPDATER: '1',
    ENABLE_TOOL_SEARCH: 'false',
    // Otherwise it has no tool to write a plan with.
    CLAUDE_CODE_ENABLE_TODO_TOOLS: '1',
  };
  return { command: installed('claude-agent-acp'), args: [], env };
}

function codex(home, url, key) {
  const config = `# An unknown model draws a warning every turn, and newer ones have no plain shell tool.
model = "gpt-5.5"
model_provider = "mock"
check_for_update_on_startup = false
suppress_unstable_features_warning = true
# Each process signs in afresh, and none touches the keyring.
cli_auth_credentials_store = "ephemeral"

[analytics]
enabled = false

[features]
# Otherwise Codex asks questions only in plan mode.
default_mode_request_user_input = true
# Otherwise it fetches a plugin catalogue when it starts.
plugins = false

[tools.update_plan]
enabled = true

[model_providers.mock]
name = "mock"
base_url = "${url}/v1"
# As with OpenAI itself, it must sign in with its key before it opens a session.
requires_openai_auth = true
wire_api = "responses"
`;
  write(join(home, '.codex/config.toml'), config);
  // In its default mode, Codex has the model review permission requests instead of the client.
  const env = { OPENAI_API_KEY: key, INITIAL_AGENT_MODE: 'read-only' };
  return { command: installed('codex-acp'), args: [], env };
}

/** Turns off the updates and telemetry of Gemini, and of Qwen, which is a fork of it. */
const OFFLINE = {
  general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
  privacy: { usageStatisticsEnabled: false },
  telemetry: { enabled: false },
};

function gemini(home, url, key) {
  const settings = { ...OFFLINE, security: { auth: { selectedType: 'gemini-api-key' } } };
  write(join(home, '.gemini/settings.json'), JSON.stringify(settings));
  const env = {
    GOOGLE_GEMINI_BASE_URL: url,
    GEMINI_API_KEY: key,
    GEMINI_CLI_TRUST_WORKSPACE: 'true',
    NO_BROWSER: '1',
  };
  return { command: installed('gemini'), args: ['--acp', '-m', 'gemini-2.5-flash'], env };
}

function qwen(home, url, key) {
  const settings = {
    ...OFFLINE,
    security: { auth: { selectedType: 'openai' } },
    tools: { approvalMode: 'default', toolSearch: { enabled: false } },
    // Each of these calls the model on the side.
    ui: { enableFollowupSuggestions: false },
    memory: { enableManagedAutoMemory: false, enableManagedAutoDream: false, enableAutoSkill: false },
  };
  write(join(home, '.qwen/settings.json'), JSON.stringify(settings));
  const env = {
    OPENAI_BASE_URL: `${url}/v1`,
    OPENAI_MODEL: 'm1',
    OPENAI_API_KEY: key,
    NO_BROWSER: '1',
    // Otherwise its first turn has no MCP tools.
    QWEN_CODE_LEGACY_MCP_BLOCKING: '1',
  };
  return { command: installed('qwen'), args: ['--acp'], env };
}

const AGENTS = { opencode, claude, codex, gemini, qwen };

/** Writes the agent's config under `home` and returns `{command, args, env}`; `env` is all it may be given. */
export function realAgent(name, home, url, { signedIn = true } = {}) {
  if (!Object.hasOwn(AGENTS, name)) throw new Error(`No agent ${name}: choose ${Object.keys(AGENTS).join(', ')}`);
  const HOME = resolve(home);
  mkdirSync(HOME, { recursive: true });
  const { command, args, env } = AGENTS[name](HOME, url, signedIn ? 'dummy' : undefined);
  // The agents start with `env node`, and some need Node 22.
  const PATH = [join(here, '.node/bin'), '/usr/bin', '/bin'].join(':');
  return { command, args, env: { PATH, HOME, ...env } };
}

if (process.argv[1] && realpathSync(process.argv[1]) === fileURLToPath(import.meta.url)) {
  try {
    const [name, home, url, flag] = process.argv.slice(2);
    if (!url) throw new Error('Usage: node real.mjs AGENT HOME MODEL_URL [--signed-out]');
    console.log(JSON.stringify(realAgent(name, home, url, { signedIn: flag !== '--signed-out' })));
  } catch (error) {
    console.error(error.message);
    process.exitCode = 1;
  }
}
