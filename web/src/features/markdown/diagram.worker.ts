// The worker that draws diagrams.

import { serve } from "../background/serve";

serve(() => import("./drawDiagram"));
