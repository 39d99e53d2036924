// What to call streams, actors and devices.

import {
  ArrowUpDown,
  Cable,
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

/** In the order in which they are listed. */
export const KINDS = {
  conversation: MessageSquare,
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

/** A UUID begins with its time, so its end is what tells it from its neighbours. */
export const shortId = (id: string) => id.slice(-6);
export const shortStream = (stream: string) => (idOf(stream) ? `${kindOf(stream)}/…${shortId(stream)}` : stream);

/** The caption of a tunnel in the log is mostly why it closed, which tells none from another. */
export const titleOf = (stream: string, caption = "") =>
  (kindOf(stream) !== "tunnel" && caption) || shortStream(stream);

export const DevicesContext = createContext<Device[]>([]);

export function useDeviceName(): (device: Key | null) => string {
  const devices = useContext(DevicesContext);
  return (device) =>
    device ? (devices.find(({ id }) => id === device)?.name ?? `${device.slice(0, 8)}…`) : t("workbench.host");
}
