// A small seeded generator (mulberry32), so that a failing case can be run again.

export function seeded(seed: number) {
  let state = seed;
  /** A whole number from 0 up to, but not including, `limit`. */
  return (limit: number) => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return Math.floor((((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32) * limit);
  };
}
