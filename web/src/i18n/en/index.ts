// The English text.

import { access } from "./access";
import { conversation } from "./conversation";
import { shell } from "./shell";
import { tools } from "./tools";

export const en = { ...shell, ...conversation, ...access, ...tools };
