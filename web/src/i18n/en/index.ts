// The English text.

import { access } from "./access";
import { conversation } from "./conversation";
import { shell } from "./shell";

export const en = { ...shell, ...conversation, ...access };
