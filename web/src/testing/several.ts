// Many of a thing, for tests of limits.

export const several = <T>(length: number, one: (n: number) => T) => Array.from({ length }, (_, n) => one(n));
