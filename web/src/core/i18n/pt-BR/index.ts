// The Brazilian Portuguese text. The translation is model-written.

import type { en } from "../en";
import type { Translation } from "../translation";
import { access } from "./access";
import { browser } from "./browser";
import { changes } from "./changes";
import { conversation } from "./conversation";
import { failures } from "./failures";
import { files } from "./files";
import { forks } from "./forks";
import { hub } from "./hub";
import { inspector } from "./inspector";
import { pullRequests } from "./pullRequests";
import { phone } from "./phone";
import { push } from "./push";
import { review } from "./review";
import { running } from "./running";
import { schedules } from "./schedules";
import { shell } from "./shell";
import { summaries } from "./summaries";
import { timeline } from "./timeline";
import { tools } from "./tools";

export const ptBR: Translation<typeof en> = {
  ...shell,
  ...failures,
  ...conversation,
  ...summaries,
  ...access,
  ...tools,
  ...files,
  ...changes,
  ...review,
  ...browser,
  ...forks,
  ...hub,
  ...pullRequests,
  ...phone,
  ...push,
  ...running,
  ...schedules,
  ...timeline,
  ...inspector,
};
