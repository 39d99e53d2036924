import { expect, test, vi } from "vitest";
import { query } from "../../core/tunnel/calls";
import { Folder } from "./folder";

vi.mock("../../core/tunnel/calls", () => ({ query: vi.fn() }));

/** A folder of three pages with one entry each, of which the first is listed. */
async function opened() {
  vi.mocked(query).mockImplementation(((_: unknown, __: unknown, { after }: { after: string | null }) => {
    const name = String(Number(after) + 1);
    return Promise.resolve({ entries: [{ name }], next: name === "3" ? null : name, total: 3 });
  }) as never);
  const folder = new Folder({} as never, { workspace: "harbour", path: "" });
  const names = () => folder.state.getState().entries?.map(({ name }) => name);
  folder.refresh(false);
  await expect.poll(names).toEqual(["1"]);
  return { folder, names };
}

test("a scroll to the end loads the next page, also during a refresh or just before one", async () => {
  const { folder, names } = await opened();
  folder.refresh(false);
  folder.more();
  await expect.poll(names).toEqual(["1", "2"]);
  folder.more();
  folder.refresh(false);
  await expect.poll(names).toEqual(["1", "2", "3"]);
});
