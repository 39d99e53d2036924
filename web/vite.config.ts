// Builds the client with relative addresses, so that it works under any path prefix.

import { defineConfig } from "vite";

export default defineConfig({ base: "./" });
