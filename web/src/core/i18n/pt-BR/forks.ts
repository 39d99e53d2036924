// Text for forks.

import type { forks as english } from "../en/forks";
import type { Translation } from "../translation";

export const forks: Translation<typeof english> = {
  fork: {
    title: {
      fork: "Bifurcar a partir daqui",
      edit: "Editar e reenviar",
      continue: "Continuar com outro agente",
    },
    about: {
      fork: "Começa uma nova conversa com o histórico até o fim deste turno. Esta fica como está.",
      edit: "Envia isto em uma nova conversa que tem o histórico anterior. Esta fica como está.",
      continue:
        "O outro agente recebe um resumo em uma nova conversa e trabalha nos mesmos arquivos. Esta não continuará sozinha.",
    },
    go: {
      fork: "Bifurcar",
      edit: "Reenviar",
      continue: "Continuar",
    },
    message: "Primeira mensagem",
    attach: "Anexar {{name}}",
    files: "Arquivos",
    choice: {
      keep: "Como estão agora",
      undo: "Desfazer antes",
      worktree: "Em um novo worktree",
    },
    hint: {
      keep: "A mesma pasta, com todas as mudanças posteriores.",
      undo: "A mesma pasta, sem as mudanças deste turno e dos seguintes.",
      worktree: "Uma cópia dos arquivos como estavam depois deste turno.",
      worktreeBefore: "Uma cópia dos arquivos como estavam antes deste turno.",
    },
    sameFiles: "Trabalha na mesma pasta, com os arquivos como estão agora.",
    reviewUndo: "Revisar o que será desfeito",
    undoAndSend: "Desfazer e reenviar",
    making: "Copiando a conversa…",
    noAgent: "Não há outro agente instalado na máquina deste espaço de trabalho.",
    joinedTurn: "Esta mensagem entrou em um turno que já estava em andamento. Edite a mensagem que começou esse turno.",
    from: "Bifurcada de {{title}}",
  },
};
