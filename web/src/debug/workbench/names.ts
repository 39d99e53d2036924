// Display names and icons for streams, actors and devices.

import {
  ArrowUpDown,
  Cable,
  CalendarClock,
  FolderTree,
  Globe,
  Hourglass,
  KeyRound,
  MessageSquare,
  SquareTerminal,
} from "lucide-react";
import { createContext, useContext } from "react";
import { t } from "../../core/i18n";
import type { Device, Key } from "../../core/protocol/types";

/** The icon of each kind, in display order. */
export const KINDS = {
  conversation: MessageSquare,
  schedule: CalendarClock,
  terminal: SquareTerminal,
  transfer: ArrowUpDown,
  hold: Globe,
  access: KeyRound,
  catalogue: FolderTree,
  tunnel: Cable,
  retention: Hourglass,
};

export type Kind = keyof typeof KINDS;

export const KIND_NAMES = Object.keys(KINDS) as Kind[];

export const kindOf = (stream: string) => stream.split("/")[0] ?? "";
export const idOf = (stream: string) => stream.split("/")[1] ?? "";

/** Shortens an id to its end, because a UUID starts with a timestamp that neighbouring ids share. */
export const shortId = (id: string) => id.slice(-6);
export const shortStream = (stream: string) => (idOf(stream) ? `${kindOf(stream)}/…${shortId(stream)}` : stream);

/** A tunnel's caption is usually just why it closed, so a tunnel is named by its id instead. */
export const titleOf = (stream: string, caption = "") =>
  (kindOf(stream) !== "tunnel" && caption) || shortStream(stream);

export const DevicesContext = createContext<Device[]>([]);

export function useDeviceName(): (device: Key | null) => string {
  const devices = useContext(DevicesContext);
  return (device) =>
    device ? (devices.find(({ id }) => id === device)?.name ?? `${device.slice(0, 8)}…`) : t("workbench.host");
}
