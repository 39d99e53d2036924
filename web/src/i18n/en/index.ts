// The English text.

import { access } from "./access";
import { changes } from "./changes";
import { conversation } from "./conversation";
import { files } from "./files";
import { shell } from "./shell";
import { tools } from "./tools";

export const en = { ...shell, ...conversation, ...access, ...tools, ...files, ...changes };
