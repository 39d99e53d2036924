// Starts the client.

import { createRoot } from "react-dom/client";
import "./ui/theme.css";
import "./ui/controls.css";
import "./ui/surfaces.css";
import { App } from "./app/App";
import { takeInvitation, takeMachine } from "./core/navigation/route";
import { fitAboveKeyboard } from "./app/viewport";
import { takePendingActions } from "./features/hub/pendingActions";
import { onHub } from "./features/hub/served";
import { language, speak } from "./core/i18n";
import { answerTaps } from "./features/notifications/taps";
import { keepPageOffline } from "./app/offline/register";
import { deviceName } from "./features/pairing/deviceName";
import { Startup } from "./core/sync/startup";
import { guardControls } from "./ui/guard";

function start() {
  document.documentElement.lang = language;
  const startup = new Startup(deviceName(navigator.userAgent), onHub);
  /** Whether the address sent the tab to a host. */
  function followAddress(): boolean {
    if (onHub) takePendingActions();
    const [link, machine] = [takeInvitation(), takeMachine()];
    if (link) startup.begin(link);
    if (machine) startup.open(machine);
    return Boolean(link ?? machine);
  }
  if (!followAddress()) startup.begin();
  addEventListener("hashchange", followAddress);
  answerTaps(() => startup.host?.key);

  fitAboveKeyboard();
  guardControls();
  keepPageOffline();

  const root = document.getElementById("root");
  if (root) createRoot(root).render(<App startup={startup} />);
}

void speak(navigator.languages).then(start);
