// The real opencode, talking to a scripted model.

import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { test } from ".";
import { AGENTS, type AgentConfig, type Host } from "./host";

const { startModel } = (await import(join(AGENTS, "model.mjs"))) as {
  startModel: () => Promise<{ url: string; requests: unknown[]; close: () => Promise<void> }>;
};
const { realAgent } = (await import(join(AGENTS, "real.mjs"))) as {
  realAgent: (name: string, home: string, url: string) => AgentConfig;
};

/** Installs opencode and runs the model, for the tests of one file. */
export function withOpencode() {
  let model: Awaited<ReturnType<typeof startModel>>;
  test.describe.configure({ timeout: 180_000 });
  test.beforeAll(async () => {
    test.setTimeout(600_000);
    execFileSync(join(AGENTS, "install"), { stdio: "inherit" });
    model = await startModel();
  });
  test.afterAll(() => model.close());
  return {
    addTo(host: Host) {
      host.agents = { opencode: realAgent("opencode", join(host.root, "opencode"), model.url) };
    },
    /** Every request that the model has received. */
    requests: () => model.requests,
  };
}
