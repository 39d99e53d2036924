// The Daymark logo: a banded tower standing in water.

export function Beacon({ size }: { size: number }) {
  return (
    <svg width={size} height={size} viewBox="0 0 48 48" fill="none" aria-hidden>
      <path d="M24 2l6.5 10h-13z" fill="var(--signal-mark)" />
      <path d="M24 12v4" stroke="var(--ink)" strokeWidth="1.5" />
      <path d="M20 16h8l4 24H16z" fill="var(--ink)" />
      <path d="M18.83 23h10.34l1.33 8h-13z" fill="var(--signal-mark)" />
      <path d="M6 44q3-3 6 0t6 0 6 0 6 0 6 0 6 0" stroke="var(--link)" strokeWidth="1.5" strokeLinecap="round" />
    </svg>
  );
}
