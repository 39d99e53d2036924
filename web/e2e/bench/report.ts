// Prints one figure of a benchmark, and whether it meets its target.

export function report(what: string, value: number, unit: string, target?: number) {
  const verdict = target === undefined ? "" : ` at most ${target}: ${value <= target ? "met" : "MISSED"}`;
  console.log(`${what.padEnd(58)}${value.toFixed(2).padStart(9)} ${unit.padEnd(6)}${verdict}`);
}
