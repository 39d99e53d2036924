// Text for a host's first run, and for stopping it.

export const running = {
  firstRun: {
    title: "Install an agent to begin",
    hint: "The host has none yet. Choose one, run its command on the host, sign in to it, then look again.",
    meanwhile: "Terminals and files work without one.",
    terminal: "Open a terminal",
    files: "Browse files",
  },
  power: {
    restart: "Restart the host",
    stop: "Stop the host",
    restartTitle: "Restart {{host}}?",
    stopTitle: "Stop {{host}}?",
    restartHint:
      "Daymark restarts and reads its config again. Terminals keep running, and devices reconnect by themselves.",
    stopHint: "Its terminals end, and no device can reach it until someone runs “daymark start” on that machine.",
    idle: "No turn is running.",
    interrupts_one: "This interrupts {{count, number}} running turn:",
    interrupts_other: "This interrupts {{count, number}} running turns:",
  },
} as const;
