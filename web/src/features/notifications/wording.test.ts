// Tests the text and the link of a notification.

import { expect, test } from "vitest";
import type { News, PushMessage } from "../../core/protocol/types";
import { word } from "./wording";

const message = (news: News): PushMessage => ({ host: "ab", host_name: "desk", conversation: "c1", title: "", news });

test("it speaks the device's language, and leads to its conversation on its host", () => {
  expect(word(message({ type: "asked", title: "git push" }), ["de", "pt-PT"])).toMatchObject({
    title: "Nova conversa",
    body: "Precisa de você: git push · desk",
    tag: "c1",
    data: { host: "ab", fragment: "#machine=ab/c/c1" },
  });
  expect(word(message({ type: "ended", outcome: "failed" }), ["es-MX"]).body).toBe("El agente falló · desk");
});

test("news from a newer host is still shown", () => {
  expect(word(message({ type: "newer" } as unknown as News), []).body).toBe("There is news · desk");
});
