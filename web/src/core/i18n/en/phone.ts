// Text for making the host reachable from a phone.

export const phone = {
  phone: {
    heading: "Phone",
    title: "Use on a phone",
    hint: "Make this host reachable, and pair with a QR code",
    isPrivate: "Within your Tailscale network",
    isPublic: "Open to the internet, through Tailscale Funnel",
    isLan: "Plain HTTP on the local network",
    off: "Turn off",
    offTitle: "Turn off these addresses?",
    offSelf: "This device uses one of them, and will lose its connection.",
    offHint: "Devices stay paired, and work again once you turn the same address back on.",
    ways: "How the phone reaches the host",
    way: {
      auto: "Automatic",
      hub: "The hub",
      tailscale: "Tailscale",
      funnel: "Tailscale Funnel",
      lan: "This network",
    },
    wayHint: {
      auto: "The host’s hub, its public address or Tailscale, whichever it has",
      hub: "The phone signs in to your account there",
      tailscale: "Private. The phone needs Tailscale too.",
      funnel: "Anyone on the internet can load the page. Only paired devices get in.",
      lan: "Plain HTTP, with no notifications. Only for a network that you trust.",
    },
    skipCheck: "Skip the address check",
    skipCheckHint: "For an address that only the phone can reach",
    noWay:
      "A phone has no way to reach this host yet. Install Tailscale on both and sign in, add the host to a hub, or choose This network.",
    access: "The phone gets the same access as this device.",
    working: "Setting up and checking the address. The first time can take a minute.",
    show: "Show QR code",
    ready: {
      hub: "Scan this with the phone’s camera, and sign in to the hub.",
      public_url: "Scan this with the phone’s camera.",
      tailscale: "Turn on Tailscale on the phone, and scan this with its camera.",
      funnel: "Scan this with the phone’s camera. The address is open to the internet.",
      lan: "Join the host’s network on the phone, and scan this with its camera.",
    },
  },
};
