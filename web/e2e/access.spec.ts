// Tests requests for access, and host keys that change. A sign-in to a hub grants nothing on a host.

import { expect, test } from "./rig/hubFixtures";

test.describe.configure({ timeout: 180_000 });

test("a device asks, and is let in from the host's shell or by an admin, after comparing words", async ({
  owner,
  desk,
  visit,
  hub,
}) => {
  await owner.openMachine("desk");
  await owner.sees("Connected, no access yet");
  await expect(owner.alert).toHaveCount(0);
  expect(await desk.cli("device", "requests")).toEqual([]);
  await owner.button("Request access").click();
  await owner.sees("Waiting for approval");
  await owner.page.reload();
  await expect(owner.words).toHaveCount(12);
  await desk.cli("device", "approve", "--fingerprint", (await owner.words.allTextContents()).join(" "));
  await owner.is("online");
  await owner.link("Settings").click();

  const ask = async () => {
    const [recovery] = await hub.cli<{ url: string }>("recover");
    const guest = await visit({});
    await guest.takePasskey(new URL(recovery?.url ?? "").hash);
    await guest.openMachine("desk");
    await guest.button("Request access").click();
    await expect(guest.words).toHaveCount(12);
    return guest;
  };
  const phone = await ask();
  await owner.page.getByRole("link", { name: /1 asks for access/ }).click();
  await expect(owner.words).toHaveText(await phone.words.allTextContents());
  await owner.button("The words match").click();
  await owner.page.getByRole("checkbox", { name: /^Run agents/ }).uncheck();
  await owner.button("Approve").click();
  await phone.link("Settings").click();
  await expect(phone.page.getByText("This device: read · all workspaces")).toBeVisible();

  const stranger = await ask();
  await owner.link("Inbox 1").click();
  await owner.sees("Inbox");
  await owner.button("Deny").click();
  await stranger.sees("The request was denied");
  await expect(owner.words).toHaveCount(0);

  await owner.go("#/devices");
  await owner.button("Invite a device").click();
  await owner.button("Create invitation").click();
  await expect(owner.dialog.locator("code")).toContainText(`${hub.url}#pair=`);
  await stranger.page.getByLabel("Invitation link").fill(await owner.dialog.locator("code").innerText());
  await stranger.button("Pair").click();
  await stranger.is("online");

  await owner.go("#/account");
  await owner.button("End").last().click();
  await stranger.sees("Sign in");
  await phone.is("online");
});

test("a machine with a paired one's name and another key is refused until the old key is forgotten", async ({
  owner,
  desk,
  newHost,
}) => {
  await owner.pair(desk);
  await owner.link("Machines").click();
  await owner.button("Revoke").click();
  await owner.button("Revoke", owner.dialog).click();
  const impostor = await newHost();
  await owner.enroll(impostor, "desk");
  await expect(owner.alert).toContainText("This is not the desk you paired with");
  await expect(owner.link("Open")).toHaveCount(0);

  const key = Buffer.from((await impostor.invite()).slice("#pair=".length), "base64url").toString("hex", 0, 32);
  await owner.go(`#machine=${key}`);
  await owner.sees("This is not the host you paired with");
  await owner.link("Machines").click();
  await owner.button("Forget the old key").click();
  await owner.button("Forget the old key", owner.dialog).click();
  await owner.link("Open").click();
  await owner.sees("Connected, no access yet");
});

test("two machines may share a name, and a host goes by the name that it was enrolled under", async ({
  owner,
  desk,
  newHost,
}) => {
  await owner.pair(desk);
  await expect(owner.page.locator(".presence")).toHaveText("desk");
  await owner.enroll(await newHost(), "desk");
  await expect(owner.link("Open")).toHaveCount(2);
  await owner.button("Revoke", owner.machine("This tab")).click();
  await owner.button("Revoke", owner.dialog).click();
  await expect(owner.machine("desk")).toHaveCount(1);
  await owner.link("Open").click();
  await owner.sees("Connected, no access yet");
});

test("a command line signs in only after a warning, and a code survives signing in", async ({
  owner,
  desk,
  newHost,
}) => {
  const laptop = await newHost();
  const link = owner.base + (await desk.invite());
  const { said, done } = await laptop.begin("connect", link, "--name", "desk");
  await owner.signOut();
  await owner.page.goto(said.url);
  await owner.button("Sign in with a passkey").click();
  await expect(owner.dialog).toContainText(`yourself and it shows ${said.code}`);
  expect(owner.page.url()).not.toContain(said.code);
  await owner.button("Approve").click();
  await done;
  expect(await laptop.cli("--host", "desk", "workspace", "list")).toMatchObject([{ path: desk.workspace }]);
});
