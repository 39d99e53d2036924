// Text for the settings of notifications.

export const push = {
  push: {
    title: "Notifications",
    on: "On for this device",
    off: "Off for this device",
    hint: "When an agent asks something or ends a turn, unless you are using that conversation.",
    turnOn: "Turn on notifications",
    turnOff: "Turn off",
    test: "Send a test",
    sent: "Sent. It should appear in a moment.",
    obstacle: {
      insecure: "Browsers allow notifications only over HTTPS. Reach this host through a hub, Tailscale or TLS.",
      install: "On an iPhone or iPad, tap Share, then Add to Home Screen. Open Daymark from there, and pair it again.",
      unsupported: "This browser, or its private mode, has no push notifications.",
      denied: "They are blocked for this site. Allow them in the browser’s settings, then reload.",
    },
  },
} as const;
