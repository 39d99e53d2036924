// Text for push notifications. Only their service worker imports it.

export const news = {
  untitled: "New conversation",
  asked: "Needs you:",
  ended: {
    completed: "Finished",
    stopped: "Stopped",
    superseded: "Stopped for a newer message",
    denied: "Stopped after a denial",
    failed: "The agent failed",
    rate_limited: "The agent reached its usage limit",
    interrupted: "Interrupted",
  },
  continued: "Continuing after the usage limit",
  gave_up: "Gave up continuing after the usage limit",
  schedule_paused: "The schedule has paused itself",
  run_failed: "A scheduled run could not start",
  test: "Notifications work",
  other: "There is news",
} as const;
