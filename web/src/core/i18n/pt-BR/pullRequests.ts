// Text for pull requests.

import type { pullRequests as english } from "../en/pullRequests";
import type { Translation } from "../translation";

export const pullRequests: Translation<typeof english> = {
  pull: {
    name: "Pull request",
    state: {
      open: "Aberto",
      draft: "Rascunho",
      merged: "Mesclado",
      closed: "Fechado",
    },
    review: {
      approved: "Aprovado",
      changes_requested: "Mudanças pedidas",
      required: "Precisa de revisão",
    },
    check: {
      failed: "Falhou",
      pending: "Em andamento",
      cancelled: "Cancelada",
      passed: "Passou",
      skipped: "Ignorada",
    },
    failed: "{{total}} com falha",
    pending: "{{total}} em andamento",
    cancelled: "{{total}} sem terminar",
    passed: "Verificações aprovadas",
    into: "para {{base}}",
    view: "Abrir no GitHub",
    checks: "Verificações",
    noChecks: "Nenhuma verificação foi informada.",
    comments: "Comentários",
    noComments: "Não há comentários pendentes.",
    more: "O GitHub tem mais do que aparece aqui.",
    send: "Enviar ao agente",
    sendAll: "Enviar tudo ao agente",
    sent: "Enviado",
    create: "Criar pull request",
    createGo: "Fazer push e criar",
    title: "Título",
    body: "Descrição",
    base: "Mesclar {{branch}} em",
    asDraft: "Marcar como rascunho",
    uncommitted: "As mudanças sem commit não estarão no pull request.",
    created: "O pull request foi criado.",
    existed: "O branch foi enviado ao pull request que já tinha.",
    links: "Links do último push",
    noGh: "Pull requests precisam do gh, a linha de comando do GitHub. Instale-o na máquina do espaço de trabalho e entre por lá. O Daymark não guarda nenhum token.",
    signedOut:
      "O gh não está conectado. Execute isto em um terminal na máquina do espaço de trabalho. O Daymark não guarda nenhum token.",
    lookAgain: "Verificar de novo",
  },
};
