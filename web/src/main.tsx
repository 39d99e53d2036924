// Starts the client.

import { createRoot } from "react-dom/client";
import "./ui/theme.css";
import "./ui/controls.css";
import "./ui/surfaces.css";
import { App } from "./app/App";
import { registerServiceWorker } from "./app/offline/register";
import { fitAboveKeyboard } from "./app/viewport";
import { language, loadLanguage } from "./core/i18n";
import { takeInvitation, takeMachine } from "./core/navigation/route";
import { Startup } from "./core/sync/startup";
import { takePendingActions } from "./features/hub/pendingActions";
import { onHub } from "./features/hub/served";
import { handleNotificationClicks } from "./features/notifications/taps";
import { deviceName } from "./features/pairing/deviceName";
import { guardAgainstStrayTaps } from "./ui/guard";

function start() {
  document.documentElement.lang = language;
  const startup = new Startup(deviceName(navigator.userAgent), onHub);
  /** Acts on an invitation or a host in the URL. Returns true if there was one. */
  function followAddress(): boolean {
    if (onHub) takePendingActions();
    const link = takeInvitation();
    const machine = takeMachine();
    if (link) startup.begin(link);
    if (machine) startup.open(machine);
    return Boolean(link ?? machine) || startup.followRoute();
  }
  if (!followAddress()) startup.begin();
  addEventListener("hashchange", followAddress);
  handleNotificationClicks(() => startup.host?.key);

  fitAboveKeyboard();
  guardAgainstStrayTaps();
  registerServiceWorker();

  const root = document.getElementById("root");
  if (root) createRoot(root).render(<App startup={startup} />);
}

void loadLanguage(navigator.languages).then(start);
