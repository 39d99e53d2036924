// What notifications say. Only their service worker loads it.

import type { news as english } from "../en/news";
import type { Translation } from "../translation";

export const news: Translation<typeof english> = {
  untitled: "Nueva conversación",
  asked: "Te necesita:",
  ended: {
    completed: "Terminó",
    stopped: "Detenido",
    superseded: "Detenido por un mensaje más reciente",
    denied: "Se detuvo tras una denegación",
    failed: "El agente falló",
    rate_limited: "El agente alcanzó su límite de uso",
    interrupted: "Interrumpido",
  },
  continued: "Continúa tras el límite de uso",
  gave_up: "Dejó de intentar continuar tras el límite de uso",
  schedule_paused: "La tarea se puso en pausa",
  run_failed: "No se pudo iniciar una ejecución programada",
  test: "Las notificaciones funcionan",
  other: "Hay novedades",
};
