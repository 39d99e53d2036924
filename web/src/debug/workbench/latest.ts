// Runs one request at a time. Of the requests made in the meantime, only the latest is run next.

export interface Answered<Q, A> {
  question: Q;
  value?: A;
  error?: unknown;
}

export class Latest<Q, A> {
  private readonly controller = new AbortController();
  private next?: { question: Q };
  private busy = false;

  constructor(
    private readonly fetch: (question: Q, signal: AbortSignal) => Promise<A>,
    private readonly answered: (answer: Answered<Q, A>) => void,
  ) {}

  ask(question: Q): void {
    this.next = { question };
    if (!this.busy) void this.work();
  }

  readonly stop = (): void => this.controller.abort();

  private async work(): Promise<void> {
    const { signal } = this.controller;
    this.busy = true;
    while (this.next) {
      const { question } = this.next;
      this.next = undefined;
      const outcome = await this.fetch(question, signal).then(
        (value) => ({ value }),
        (error: unknown) => ({ error }),
      );
      if (signal.aborted) return;
      this.answered({ question, ...outcome });
    }
    this.busy = false;
  }
}
