// Starts the client.

import { createRoot } from "react-dom/client";
import "./ui/theme.css";
import "./ui/controls.css";
import "./ui/surfaces.css";
import { App } from "./app/App";
import { takeInvitation } from "./app/route";
import { fitAboveKeyboard } from "./app/viewport";
import { language, speak } from "./i18n";
import { keepPageOffline } from "./offline/register";
import { deviceName } from "./pairing/deviceName";
import { Startup } from "./sync/startup";

function start() {
  document.documentElement.lang = language;
  const startup = new Startup(deviceName(navigator.userAgent));
  startup.begin(takeInvitation());
  addEventListener("hashchange", () => {
    const link = takeInvitation();
    if (link) startup.begin(link);
  });

  fitAboveKeyboard();
  keepPageOffline();

  const root = document.getElementById("root");
  if (root) createRoot(root).render(<App startup={startup} />);
}

void speak(navigator.languages).then(start);
