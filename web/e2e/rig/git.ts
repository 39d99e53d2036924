// Real repositories, and the parts of the Changes panel that several tests use.

import { execFileSync } from "node:child_process";
import { join } from "node:path";
import type { Host } from "./host";
import type { Tab } from "./tab";

export const tides = (hour: number) => `/// The next high water at a port, by the clock that the harbour master keeps.
pub fn next_high(table: &TideTable, port: Port) -> Time {
    let noon = Time::at(${hour}, 0);
    table.after(port, noon)
}
`;

export function git(host: Host, folder: string, ...args: string[]): string {
  const env = { PATH: process.env.PATH, HOME: join(host.root, "home") };
  return execFileSync("git", args, { cwd: join(host.root, folder), env, encoding: "utf8", stdio: "pipe" }).trim();
}

export function init(host: Host) {
  host.write("home/.gitconfig", "[user]\nname = Ada\nemail = ada@example.com\n");
  git(host, "harbour", "init", "-b", "main");
}

export function commit(host: Host, folder: string, path: string, text: string, subject: string) {
  host.write(`${folder}/${path}`, text);
  git(host, folder, "add", "-A");
  git(host, folder, "commit", "-m", subject);
}

/** Creates a repository with one commit, and pushes it to a bare repository beside it. */
export function publish(host: Host) {
  init(host);
  commit(host, "harbour", "src/tides.rs", tides(11), "Read the tide table");
  git(host, "", "init", "--bare", "-b", "main", "origin.git");
  git(host, "harbour", "remote", "add", "origin", "../origin.git");
  git(host, "harbour", "push", "-u", "origin", "main");
}

export const group = ({ page }: Tab, name: string) => page.getByRole("region", { name, exact: true });

export async function commitAs(tab: Tab, message: string, button: string) {
  await tab.page.getByLabel("Commit message").fill(message);
  await tab.button(button).click();
}
