// Text for pull requests.

import type { pullRequests as english } from "../en/pullRequests";
import type { Translation } from "../translation";

export const pullRequests: Translation<typeof english> = {
  pull: {
    name: "Pull request",
    state: {
      open: "Abierta",
      draft: "Borrador",
      merged: "Fusionada",
      closed: "Cerrada",
    },
    review: {
      approved: "Aprobada",
      changes_requested: "Piden cambios",
      required: "Necesita revisión",
    },
    check: {
      failed: "Falló",
      pending: "En curso",
      cancelled: "Cancelada",
      passed: "Superada",
      skipped: "Omitida",
    },
    failed: "{{total}} con fallo",
    pending: "{{total}} en curso",
    cancelled: "{{total}} sin terminar",
    passed: "Comprobaciones superadas",
    into: "hacia {{base}}",
    view: "Abrir en GitHub",
    checks: "Comprobaciones",
    noChecks: "No se ha informado de ninguna comprobación.",
    comments: "Comentarios",
    noComments: "No hay comentarios pendientes.",
    more: "En GitHub hay más de lo que se muestra aquí.",
    send: "Enviar al agente",
    sendAll: "Enviar todo al agente",
    sent: "Enviado",
    create: "Crear pull request",
    createGo: "Hacer push y crear",
    title: "Título",
    body: "Descripción",
    base: "Fusionar {{branch}} en",
    asDraft: "Marcar como borrador",
    uncommitted: "Los cambios sin confirmar no estarán en la pull request.",
    created: "Se creó la pull request.",
    existed: "La rama se envió a la pull request que ya tenía.",
    links: "Enlaces del último push",
    noGh: "Las pull requests necesitan gh, la línea de comandos de GitHub. Instálala en la máquina del espacio de trabajo e inicia sesión allí. Daymark no guarda ningún token.",
    signedOut:
      "gh no tiene sesión iniciada. Ejecuta esto en una terminal de la máquina del espacio de trabajo. Daymark no guarda ningún token.",
    lookAgain: "Comprobar de nuevo",
  },
};
