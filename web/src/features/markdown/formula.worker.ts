// The worker that converts formulas.

import { serve } from "../background/serve";

serve(() => import("./convertFormula"));
