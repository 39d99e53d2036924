// Text for the settings of notifications.

import type { push as english } from "../en/push";
import type { Translation } from "../translation";

export const push: Translation<typeof english> = {
  push: {
    title: "Notificações",
    on: "Ativadas neste dispositivo",
    off: "Desativadas neste dispositivo",
    hint: "Quando um agente pergunta algo ou termina um turno, a menos que você esteja usando essa conversa.",
    turnOn: "Ativar notificações",
    turnOff: "Desativar",
    test: "Enviar um teste",
    sent: "Enviado. Deve aparecer em instantes.",
    obstacle: {
      insecure:
        "Os navegadores só permitem notificações por HTTPS. Acesse este host por um hub, pelo Tailscale ou com TLS.",
      install:
        "No iPhone ou iPad, toque em Compartilhar e em Adicionar à Tela de Início. Abra o Daymark por lá e pareie de novo.",
      unsupported: "Este navegador, ou o modo privado dele, não tem notificações push.",
      denied: "Elas estão bloqueadas para este site. Permita-as nas configurações do navegador e recarregue.",
    },
  },
};
