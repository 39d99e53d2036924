// Text for forks.

import type { forks as english } from "../en/forks";
import type { Translation } from "../translation";

export const forks: Translation<typeof english> = {
  fork: {
    title: {
      fork: "Bifurcar desde aquí",
      edit: "Editar y reenviar",
      continue: "Continuar con otro agente",
    },
    about: {
      fork: "Empieza una conversación nueva con el historial hasta el final de este turno. Esta queda como está.",
      edit: "Envía esto en una conversación nueva que tiene el historial anterior. Esta queda como está.",
      continue:
        "El otro agente recibe un resumen en una conversación nueva y trabaja con los mismos archivos. Esta no continuará por sí sola.",
    },
    go: {
      fork: "Bifurcar",
      edit: "Reenviar",
      continue: "Continuar",
    },
    message: "Primer mensaje",
    attach: "Adjuntar {{name}}",
    files: "Archivos",
    choice: {
      keep: "Como están ahora",
      undo: "Deshacer primero",
      worktree: "En un worktree nuevo",
    },
    hint: {
      keep: "La misma carpeta, con todos los cambios posteriores.",
      undo: "La misma carpeta, sin los cambios de este turno ni de los posteriores.",
      worktree: "Una copia de los archivos como estaban después de este turno.",
      worktreeBefore: "Una copia de los archivos como estaban antes de este turno.",
    },
    sameFiles: "Trabaja en la misma carpeta, con los archivos como están ahora.",
    reviewUndo: "Revisar lo que se deshará",
    undoAndSend: "Deshacer y reenviar",
    making: "Copiando la conversación…",
    noAgent: "No hay otro agente instalado en la máquina de este espacio de trabajo.",
    joinedTurn: "Este mensaje se unió a un turno que ya estaba en curso. Edita el mensaje que empezó ese turno.",
    from: "Bifurcada de {{title}}",
  },
};
