// Measures a transfer's progress and rate. The caller supplies the time.

/** The rate is an average over this many readings. */
const MAX_READINGS = 10;

export interface Progress {
  done: number;
  size?: number;
  /** Bytes a second. */
  rate?: number;
}

export class Meter {
  private done = 0;
  private size?: number;
  private readings: { time: number; done: number }[] = [];

  /** Starts an attempt. Bytes moved by earlier attempts do not count towards the rate. */
  begin(offset: number, size?: number): void {
    this.done = offset;
    this.size = size;
    this.readings = [];
  }

  advance(bytes: number): void {
    this.done += bytes;
  }

  read(time: number): Progress {
    const { done, size } = this;
    const [oldest] = this.readings;
    this.readings = [...this.readings, { time, done }].slice(-MAX_READINGS);
    const rate = oldest && time > oldest.time ? ((done - oldest.done) * 1000) / (time - oldest.time) : undefined;
    return { done, size, rate };
  }
}
