// What notifications say. Only their service worker loads it.

import type { news as english } from "../en/news";
import type { Translation } from "../translation";

export const news: Translation<typeof english> = {
  untitled: "Nova conversa",
  asked: "Precisa de você:",
  ended: {
    completed: "Terminou",
    stopped: "Parado",
    superseded: "Parado por uma mensagem mais nova",
    denied: "Parou após uma recusa",
    failed: "O agente falhou",
    rate_limited: "O agente atingiu o limite de uso",
    interrupted: "Interrompido",
  },
  continued: "Continuando após o limite de uso",
  gave_up: "Desistiu de continuar após o limite de uso",
  schedule_paused: "O agendamento foi pausado",
  run_failed: "Uma execução agendada não pôde começar",
  test: "As notificações funcionam",
  other: "Há novidades",
};
