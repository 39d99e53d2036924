// Text for what can go wrong, here or on the host.

import type { failures as english } from "../en/failures";
import type { Translation } from "../translation";

export const failures: Translation<typeof english> = {
  failure: {
    offline: "O host não responde, então nada foi alterado. Tente de novo quando ele voltar.",
    unknown: "A conexão caiu antes de o host responder. Confira se funcionou antes de tentar de novo.",
    tooLarge: "Isso passa dos 16 MiB que o host aceita de uma vez.",
    browser: "O navegador recusou: {{detail}}",
    unexpected: "Algo deu errado: {{detail}}",
    detailed: "{{sentence}} Detalhe: {{detail}}",
    crashed: "Não foi possível mostrar esta página",
    crashedHint: "Seus agentes, rascunhos e mensagens não enviadas estão a salvo.",
  },
  code: {
    bad_request: "O host não pode aceitar isso como está.",
    unknown_method: "O host não sabe fazer isso. Talvez precise ser atualizado.",
    forbidden: "Isso não é permitido.",
    not_found: "Isso não foi encontrado no host.",
    conflict: "Isso entra em conflito com algo que já foi feito.",
    too_large: "Isso passa do limite de tamanho.",
    overloaded: "Há coisas demais em andamento. Tente de novo em instantes.",
    busy: "Não é possível fazer isso com outro trabalho em andamento.",
    not_in_queue: "Essa mensagem já foi iniciada ou saiu da fila.",
    ask_closed: "Isso já foi respondido, ou o agente não espera mais a resposta.",
    agent_unavailable: "O agente não está disponível.",
    disk_full: "O disco do host está cheio. Libere espaço e tente de novo.",
    exists: "Já existe algo com esse nome.",
    changed: "Isso mudou no host depois de ser lido.",
    wrong_digest: "O arquivo chegou corrompido e não foi mantido. Envie-o de novo.",
    cancelled: "Isso foi cancelado.",
    needs_confirmation: "Algo seria perdido, por isso é preciso confirmar.",
    git_failed: "O git não conseguiu fazer isso.",
    browser_failed: "O navegador do host não está funcionando.",
    held: "Outra pessoa está no controle deste navegador.",
    not_watching: "Só é possível assumir o navegador com a página dele à vista.",
    not_holder: "Você não está mais no controle deste navegador.",
    outcome_unknown: "O host não sabe dizer se funcionou. Confira antes de tentar de novo.",
    internal: "Algo deu errado no host.",
    not_paired: "Este dispositivo não está pareado com o host.",
    invitation_used: "Esse convite já foi usado.",
    invitation_expired: "Esse convite expirou.",
    invitation_invalid: "Esse convite não é válido.",
    revoked: "Este dispositivo foi revogado.",
    grant_changed: "O acesso deste dispositivo mudou. Tente de novo.",
    handshake_failed: "Este não é o host com que você pareou, ou ele usa outra versão.",
    malformed: "O host não conseguiu ler o pedido. Recarregue esta página.",
    timed_out: "Isso demorou demais.",
    shutting_down: "O host está sendo encerrado.",
    disconnected: "A conexão foi fechada.",
    other: "O host recusou.",
  },
  storage: {
    title: "Não é possível usar os dados salvos neste navegador",
    newer:
      "Eles foram salvos por um Daymark mais novo e ficaram intactos. Atualize o host ou use outro perfil do navegador.",
    unreadable:
      "Não foi possível ler a chave deste dispositivo, que ficou intacta. Para recomeçar, limpe os dados deste site e pareie de novo.",
    unavailable:
      "O Daymark precisa guardar a chave dele e as suas mensagens não enviadas. Permita que este site armazene dados e recarregue.",
    outbox_full: "Já há 100 mensagens aguardando o host. Espere o envio ou descarte algumas.",
  },
  trouble: {
    host: "Não foi possível ler um pareamento salvo, que ficou intacto.",
    message: "Não foi possível ler uma mensagem não enviada, que ficou intacta.",
    draft:
      "Não foi possível ler um rascunho salvo, que ficou intacto. O que você digitar ali agora só é salvo ao enviar.",
    edit: "Não foi possível ler o texto não salvo de um arquivo, que ficou intacto. Editar o arquivo de novo o substitui.",
    cache: "Não foi possível ler parte da cópia offline, que ficou intacta.",
    unsaved: "Este navegador não conseguiu salvar. Talvez esteja sem espaço.",
    superseded: "Outra aba atualizou o Daymark. Recarregue esta.",
  },
};
