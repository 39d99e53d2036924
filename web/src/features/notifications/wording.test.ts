// Tests the text and the link of a notification.

import { expect, test } from "vitest";
import type { PushEvent, PushMessage } from "../../core/protocol/types";
import { toNotification } from "./wording";

const message = (news: PushEvent): PushMessage => ({
  host: "ab",
  host_name: "desk",
  conversation: "c1",
  title: "",
  news,
});

test("a notification uses the device's language, and links to its conversation on its host", () => {
  expect(toNotification(message({ type: "asked", title: "git push" }), ["de", "pt-PT"])).toMatchObject({
    title: "Nova conversa",
    body: "Precisa de você: git push · desk",
    tag: "c1",
    data: { host: "ab", fragment: "#machine=ab/c/c1" },
  });
  expect(toNotification(message({ type: "ended", outcome: "failed" }), ["es-MX"]).body).toBe("El agente falló · desk");
});

test("a paused schedule's notification opens the schedules", () => {
  const paused = { ...message({ type: "schedule_paused", schedule: "s1" }), conversation: null, title: "Tidy up" };
  expect(toNotification(paused, [])).toMatchObject({
    title: "Tidy up",
    body: "The schedule has paused itself · desk",
    tag: "s1",
    data: { fragment: "#machine=ab/schedules" },
  });
});

test("news from a newer host is still shown", () => {
  expect(toNotification(message({ type: "newer" } as unknown as PushEvent), []).body).toBe("There is news · desk");
});
