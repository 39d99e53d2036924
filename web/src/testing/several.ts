// Builds an array of a given length, for tests of limits.

export const several = <T>(length: number, one: (n: number) => T) => Array.from({ length }, (_, n) => one(n));
