// Runs `daymark replay --web` on an exported file.

import { Server } from "./server";

export class Viewer extends Server {
  /** Starts the viewer, and returns its invitation link. */
  async open(file: string): Promise<string> {
    return (await this.launch<{ invitation: string }>("replay", "--web", "--file", file)).invitation;
  }
}
