// Makes the name of a worktree's branch from the first prompt.

const MAX_WORDS = 6;
const MAX_LENGTH = 40;
/** The name for a prompt that has no words. */
const FALLBACK = "work";

/** Adds a number if the name is `taken`. */
export function branchName(prompt: string, taken: string[]): string {
  const [line = ""] = prompt.trimStart().slice(0, 500).split("\n", 1);
  // Accents are dropped from Latin letters only. In other scripts, marks are part of the spelling.
  const plain = line
    .toLowerCase()
    .normalize("NFD")
    .replace(/(?<=[a-z])\p{M}+|['’]/gu, "")
    .normalize("NFC");
  const words = plain.match(/[\p{L}\p{N}][\p{L}\p{M}\p{N}]*/gu)?.slice(0, MAX_WORDS) ?? [FALLBACK];
  while (words.length > 1 && words.join("-").length > MAX_LENGTH) words.pop();
  const stem = Array.from(words.join("-")).slice(0, MAX_LENGTH).join("");
  let name = stem;
  for (let number = 2; isTaken(name, taken); number++) name = `${stem}-${number}`;
  return name;
}

/** Git keeps a branch as a file, so `fix` cannot exist beside `fix/login`. */
export const isTaken = (name: string, taken: string[]) =>
  taken.some((other) => other === name || other.startsWith(`${name}/`) || name.startsWith(`${other}/`));
