// Text for a host's first run, for signing an agent in, and for stopping the host.

export const running = {
  firstRun: {
    title: "Install an agent to begin",
    hint: "The host has none yet. Choose one, run its command on the host, sign in to it, then look again.",
    meanwhile: "Terminals and files work without one.",
    terminal: "Open a terminal",
    files: "Browse files",
  },
  agentSignIn: {
    needed: "{{agent}} is signed out.",
    forbidden: "{{agent}} is signed out. Sign it in on the host, or from a device that may open terminals.",
    open: "Sign in",
    continue: "Continue signing in",
    title: "Sign in to {{agent}}",
    asking: "Asking {{agent}} how it signs in…",
    none: "{{agent}} offers no way to sign in from here. Use its own command line on the host.",
    inTerminal: "In a terminal",
    private: "This is the agent’s own sign-in. Daymark stores nothing that you type or see in it.",
    starting: "Starting…",
    visit: "Open {{site}}",
    waiting: "Waiting for you to finish there. Your messages run afterwards.",
    done: "I have signed in",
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
    continues: "Running turns go on without interruption.",
    interrupts_one: "This interrupts {{count, number}} running turn:",
    interrupts_other: "This interrupts {{count, number}} running turns:",
  },
} as const;
