// A stand-in for the commands of GitHub's `gh` that Daymark uses, written from gh's manual and source.
// Usage: node gh.mjs FOLDER ARGUMENT...
//
// FOLDER/github.json is what GitHub has: `pulls` by branch, `logs` by job, and `runInProgress`. It also has
// `signedOut`, `expired` and `elsewhere` (no remote is on GitHub). Each call is added to FOLDER/gh.jsonl.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { parseArgs } from "node:util";

const [folder, ...args] = process.argv.slice(2);
const file = path.join(folder, "github.json");
const github = { pulls: {}, logs: {}, ...(fs.existsSync(file) && JSON.parse(fs.readFileSync(file, "utf8"))) };
const REPOSITORY = "harbour/tides";
const FIELDS = ["number", "title", "url", "state", "isDraft", "baseRefName", "reviewDecision", "statusCheckRollup"];

const git = (...rest) => execFileSync("git", rest, { encoding: "utf8" }).trim();
const branch = () => git("branch", "--show-current");
const print = (text) => fs.writeFileSync(1, text);
function fail(message, code = 1) {
  fs.writeFileSync(2, `${message}\n`);
  process.exit(code);
}

/** Like gh, it refuses a flag that the command does not have. */
function flags(from, texts, switches = []) {
  const options = Object.fromEntries([
    ...texts.map((name) => [name, { type: "string", multiple: name === "raw-field" }]),
    ...switches.map((name) => [name, { type: "boolean" }]),
  ]);
  try {
    const { values, positionals } = parseArgs({ args: args.slice(from), options, allowPositionals: from === 1 });
    return { ...values, positionals };
  } catch (error) {
    return fail(`unknown flag: ${error.message}`);
  }
}

const commands = {
  "repo view"() {
    if (flags(2, ["json"]).json !== "defaultBranchRef") fail("Unknown JSON field");
    print(JSON.stringify({ defaultBranchRef: { name: "main" } }));
  },
  "pr view"() {
    const fields = flags(2, ["json"]).json.split(",");
    for (const field of fields) if (!FIELDS.includes(field)) fail(`Unknown JSON field: "${field}"`);
    const pull = github.pulls[branch()] ?? fail(`no pull requests found for branch "${branch()}"`);
    print(JSON.stringify(Object.fromEntries(fields.map((field) => [field, pull[field]]))));
  },
  "pr create"() {
    const { title, base = "main", draft = false, "body-file": bodyFile } = flags(2, ["title", "base", "body-file"], ["draft"]);
    if (title === undefined || !bodyFile) fail("must provide `--title` and `--body` when not running interactively");
    const body = fs.readFileSync(bodyFile === "-" ? 0 : bodyFile, "utf8");
    if (!git("ls-remote", "origin", `refs/heads/${branch()}`).startsWith(git("rev-parse", "HEAD"))) {
      fail("aborted: you must first push the current branch to a remote, or use the --head flag");
    }
    const open = github.pulls[branch()];
    if (open?.state === "OPEN") fail(`a pull request for branch "${branch()}" into branch "${base}" already exists:\n${open.url}`);
    const number = Object.keys(github.pulls).length + 1;
    const url = `https://github.example/${REPOSITORY}/pull/${number}`;
    const fresh = { state: "OPEN", reviewDecision: "", statusCheckRollup: [] };
    github.pulls[branch()] = { number, url, title, body, isDraft: draft, baseRefName: base, ...fresh };
    fs.writeFileSync(`${file}.new`, JSON.stringify(github));
    fs.renameSync(`${file}.new`, file);
    print(`${url}\n`);
  },
  "run view"() {
    const { job, repo, "log-failed": failedOnly } = flags(2, ["job", "repo"], ["log-failed"]);
    if (repo !== `github.example/${REPOSITORY}` || !github.logs[job] || !failedOnly) fail("failed to get job: HTTP 404: Not Found");
    if (github.runInProgress) fail("run 7 is still in progress; logs will be available when it is complete");
    print(github.logs[job].map((line) => `test\tRun the tests\t2030-01-31T07:30:00.1234567Z ${line}\n`).join(""));
  },
  api() {
    const { positionals, hostname, "raw-field": fields = [] } = flags(1, ["hostname", "raw-field"]);
    if (hostname !== "github.example") fail("gh: Not Found (HTTP 404)");
    if (positionals[0] === "graphql") {
      const pull = Object.values(github.pulls).find(({ url }) => fields.includes(`url=${url}`));
      const list = (nodes = []) => ({ totalCount: nodes.length, nodes });
      const threads = pull.threads?.map((thread) => ({ ...thread, comments: list(thread.comments) }));
      const resource = { comments: list(pull.comments), reviews: list(pull.reviews), reviewThreads: list(threads) };
      return print(JSON.stringify({ data: { resource } }));
    }
    const job = new RegExp(`^repos/${REPOSITORY}/actions/jobs/(\\d+)/logs$`).exec(positionals[0])?.[1];
    const lines = ["Set up the job", ...(github.logs[job] ?? fail("gh: Not Found (HTTP 404)"))];
    print(lines.map((line) => `2030-01-31T07:30:00.1234567Z ${line}\n`).join(""));
  },
};

fs.appendFileSync(path.join(folder, "gh.jsonl"), `${JSON.stringify(args)}\n`);
if (github.signedOut) fail("To get started with GitHub CLI, please run:  gh auth login", 4);
if (github.elsewhere) fail("none of the git remotes configured for this repository point to a known GitHub host. To tell gh about a new GitHub host, please use `gh auth login`");
if (github.expired) fail("HTTP 401: Bad credentials (https://api.github.com/graphql)\nTry authenticating with:  gh auth login");
(commands[`${args[0]} ${args[1]}`] ?? commands[args[0]] ?? (() => fail(`unknown command "${args[0]}" for "gh"`)))();
