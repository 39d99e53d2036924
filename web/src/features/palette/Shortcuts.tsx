// Listens for the keyboard shortcuts, and shows the command palette when it is open.

import { useEffect, useEffectEvent } from "react";
import { useOpenHosts } from "../host/allHosts";
import { t } from "../../core/i18n";
import { href, type Route } from "../../core/navigation/route";
import { toast } from "../../ui/Toasts";
import { neighbour } from "./commands";
import { closePalette, openPalette, shortcutOf, usePaletteOpen } from "./keys";
import { Palette } from "./Palette";

export function Shortcuts({ route }: { route: Route }) {
  const { views } = useOpenHosts();
  const open = usePaletteOpen();
  const onKeyDown = useEffectEvent((event: KeyboardEvent) => {
    const shortcut = shortcutOf(event);
    // A terminal, the editor or a remote page that has taken the key keeps it.
    if (!shortcut || event.defaultPrevented) return;
    if (!(open && shortcut === "palette") && document.querySelector("dialog[open]")) return;
    event.preventDefault();
    if (shortcut === "palette") return open ? closePalette() : openPalette();
    const next = neighbour(views.getState(), route, shortcut === "next" ? 1 : -1);
    if (next) location.assign(href(next));
    else toast(t("palette.noneWaiting"));
  });
  useEffect(() => {
    const listener = (event: KeyboardEvent) => onKeyDown(event);
    addEventListener("keydown", listener);
    return () => removeEventListener("keydown", listener);
  }, []);
  return open && <Palette route={route} />;
}
