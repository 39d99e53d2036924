// Text for the settings of notifications.

import type { push as english } from "../en/push";
import type { Translation } from "../translation";

export const push: Translation<typeof english> = {
  push: {
    title: "Notificaciones",
    on: "Activadas en este dispositivo",
    off: "Desactivadas en este dispositivo",
    hint: "Cuando un agente pregunta algo o termina un turno, salvo que estés usando esa conversación.",
    turnOn: "Activar notificaciones",
    turnOff: "Desactivar",
    test: "Enviar una prueba",
    sent: "Enviada. Debería aparecer en un momento.",
    obstacle: {
      insecure:
        "Los navegadores solo permiten notificaciones por HTTPS. Accede a este host con un hub, Tailscale o TLS.",
      install:
        "En un iPhone o iPad, toca Compartir y luego Añadir a pantalla de inicio. Abre Daymark desde ahí y vincúlalo de nuevo.",
      unsupported: "Este navegador, o su modo privado, no admite notificaciones push.",
      denied: "Están bloqueadas para este sitio. Permítelas en los ajustes del navegador y recarga.",
    },
  },
};
