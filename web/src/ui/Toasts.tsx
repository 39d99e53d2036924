// Toasts: short messages that disappear after a few seconds.

import { create } from "zustand";

const MAX_TOASTS = 3;
const TOAST_DURATION = 6_000;

const useToasts = create<string[]>(() => []);
const without = (text: string) => useToasts.getState().filter((other) => other !== text);

export function toast(text: string): void {
  useToasts.setState([...without(text), text].slice(-MAX_TOASTS), true);
  setTimeout(() => useToasts.setState(without(text), true), TOAST_DURATION);
}

export function Toasts() {
  return (
    <div className="toasts" role="status">
      {useToasts().map((text) => (
        <p key={text}>{text}</p>
      ))}
    </div>
  );
}
