// The worker that colours code and diffs.

import { serve } from "../background/serve";

serve(() => import("./highlight"));
