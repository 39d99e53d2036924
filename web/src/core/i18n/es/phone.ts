// Text for making the host reachable from a phone.

import type { phone as english } from "../en/phone";
import type { Translation } from "../translation";

export const phone: Translation<typeof english> = {
  phone: {
    heading: "Teléfono",
    title: "Usar en un teléfono",
    hint: "Haz accesible este host y vincula con un código QR",
    isPrivate: "Dentro de tu red de Tailscale",
    isPublic: "Abierta a internet, mediante Tailscale Funnel",
    isLan: "HTTP sin cifrar en la red local",
    off: "Desactivar",
    offTitle: "¿Desactivar estas direcciones?",
    offSelf: "Este dispositivo usa una de ellas y perderá la conexión.",
    offHint: "Los dispositivos siguen vinculados y volverán a funcionar cuando actives la misma dirección.",
    ways: "Cómo llega el teléfono al host",
    way: {
      auto: "Automático",
      hub: "El hub",
      tailscale: "Tailscale",
      funnel: "Tailscale Funnel",
      lan: "Esta red",
    },
    wayHint: {
      auto: "El hub del host, su dirección pública o Tailscale, lo que tenga",
      hub: "El teléfono inicia sesión allí con tu cuenta",
      tailscale: "Privado. El teléfono también necesita Tailscale.",
      funnel: "Cualquiera en internet puede cargar la página. Solo entran los dispositivos vinculados.",
      lan: "HTTP sin cifrar y sin notificaciones. Solo para una red de confianza.",
    },
    skipCheck: "No comprobar la dirección",
    skipCheckHint: "Para una dirección a la que solo llega el teléfono",
    noWay:
      "Un teléfono aún no puede llegar a este host. Instala Tailscale en ambos e inicia sesión, añade el host a un hub o elige Esta red.",
    access: "El teléfono tendrá el mismo acceso que este dispositivo.",
    working: "Preparando y comprobando la dirección. La primera vez puede tardar un minuto.",
    show: "Mostrar código QR",
    ready: {
      hub: "Escanéalo con la cámara del teléfono e inicia sesión en el hub.",
      public_url: "Escanéalo con la cámara del teléfono.",
      tailscale: "Activa Tailscale en el teléfono y escanéalo con su cámara.",
      funnel: "Escanéalo con la cámara del teléfono. La dirección está abierta a internet.",
      lan: "Conecta el teléfono a la red del host y escanéalo con su cámara.",
    },
  },
};
