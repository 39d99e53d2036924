// An SMTP server on loopback, which keeps what it is sent.

import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { SMTPServer } from "smtp-server";

export class Mail {
  readonly received: { to?: string; text: string }[] = [];
  private readonly smtp = new SMTPServer({
    disabledCommands: ["STARTTLS"],
    allowInsecureAuth: true,
    disableReverseLookup: true,
    closeTimeout: 1,
    onAuth: ({ username, password }, _, done) =>
      password === "postmark" ? done(null, { user: username }) : done(new Error("Wrong password")),
    onData: (stream, { envelope }, done) =>
      void text(stream).then((text) => {
        this.received.push({ to: envelope.rcptTo[0]?.address, text });
        done();
      }),
  });

  get config() {
    const { port } = this.smtp.server.address() as AddressInfo;
    return {
      smtp: `smtp://hub:postmark@127.0.0.1:${port}`,
      from: "Daymark <hub@hub.test>",
      sign_up: ["*@harbour.test"],
    };
  }

  /** The code in the latest message. */
  get code(): string {
    return /Your code is (\d{8})/.exec(this.received.at(-1)?.text ?? "")?.[1] ?? "";
  }

  async listen(): Promise<void> {
    // A hub that is killed resets its connection.
    this.smtp.on("error", () => undefined);
    await once(this.smtp.listen(0, "127.0.0.1"), "listening");
  }

  close(): void {
    this.smtp.close();
  }
}
