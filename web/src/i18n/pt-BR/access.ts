// Text for pairing, devices and the host's settings.

import type { access as english } from "../en/access";
import type { Translation } from "../translation";

export const access: Translation<typeof english> = {
  pair: {
    title: "Parear este navegador",
    hint: "Execute isto na máquina onde está o seu código. Depois abra o link exibido ou cole-o aqui.",
    orHint: "Ou execute isto no host. Depois abra o link exibido ou cole-o aqui.",
    link: "Link de convite",
    go: "Parear",
    bad: "Esse link de convite está incompleto. Ele termina em #pair= e mais 86 caracteres.",
    pairing: "Pareando…",
    unreachable: "O host ainda não responde. O convite está guardado, e esta página continua tentando.",
    back: "Voltar ao host pareado",
    device: "{{browser}} no {{system}}",
    browser: "Navegador",
  },
  refused: {
    not_paired: { title: "O host não conhece este navegador", hint: "Pareie-o com um novo convite." },
    invitation_used: { title: "Esse convite já foi usado", hint: "Cada convite vale uma única vez." },
    invitation_expired: { title: "Esse convite expirou", hint: "Cada convite vale por 10 minutos." },
    invitation_invalid: { title: "Esse convite não é válido", hint: "Ele foi retirado ou é de outro host." },
    revoked: { title: "Este dispositivo foi revogado", hint: "Um administrador removeu o acesso dele." },
    handshake_failed: {
      title: "Este não é o host com que você pareou",
      hint: "A chave dele é diferente, ou ele usa outra versão.",
    },
    no_access: {
      title: "Conectado, ainda sem acesso",
      hint: "Entrar no hub não dá acesso a um host. O dono dele libera cada dispositivo.",
    },
    request_denied: {
      title: "O pedido foi negado",
      hint: "Um convite ainda funciona.",
    },
    expired: {
      title: "Ninguém respondeu ao pedido",
      hint: "Cada pedido vale por 10 minutos.",
    },
    machine_revoked: {
      title: "Esta máquina foi revogada",
      hint: "Para acessá-la pelo hub, registre-a de novo.",
    },
    machine_unknown: {
      title: "Esta máquina não está na sua conta",
      hint: "Entre na conta que a registrou, ou registre-a nesta.",
    },
  },
  denied: {
    title: "Este dispositivo não pode fazer isso",
    hint: "Ele precisa do escopo “{{scope}}”, que um administrador pode conceder na página Dispositivos.",
  },
  host: {
    title: "Configurações",
    version: "Daymark {{version}}",
    scopes: "Este dispositivo: {{scopes}}",
    disconnect: "Desconectar esta aba",
    devicesHint: "Convidar, alterar acessos, revogar",
    hub: "Hub",
    noHub: "Não registrado em um hub",
    noHubHint: "Para acessar este host de qualquer lugar, execute nele “daymark enroll” com o endereço de um hub.",
    machinesHint: "Seus outros hosts e sua conta",
  },
  workspaces: {
    title: "Workspaces",
    none: "Nenhum workspace ainda.",
    path: "Pasta no host",
    pathOn: "Pasta em {{machine}}",
    machine: "Máquina",
    theHost: "O host",
    named: "{{name}} em {{machine}}",
    removeHintOn: "A pasta e os arquivos dela continuam em {{machine}}.",
    example: "~/codigo/projeto",
    add: "Adicionar workspace",
    remove: "Remover",
    removeNamed: "Remover {{name}}",
    removeTitle: "Remover {{name}}?",
    removeHint: "A pasta e os arquivos dela continuam no host.",
  },
  devices: {
    title: "Dispositivos",
    this: "Este dispositivo",
    owner: "A linha de comando do host",
    online: "Online",
    offline: "Offline",
    paired: "Pareado em {{when}}",
    grant: "Alterar acesso",
    grantTitle: "Acesso de {{name}}",
    revoke: "Revogar",
    revokeTitle: "Revogar {{name}}?",
    revokeHint:
      "Ele perde o acesso na hora. As mensagens dele na fila ficam em espera, e os convites dele deixam de valer.",
    revokeSelf: "Este é o dispositivo que você está usando.",
    invite: "Convidar um dispositivo",
    create: "Criar convite",
    throughHub: "Pelo hub",
    throughHubHint:
      "O dispositivo precisa entrar na sua conta do hub. Sem isso, o link aponta para o endereço do próprio host.",
    invitations: "Convites em aberto",
    expires: "Vale uma vez, até {{when}}",
    withdraw: "Retirar",
    qr: "QR code do link de convite",
    unreachable:
      "Este endereço só funciona no próprio host. Para usar um celular, defina public_url na configuração do host com um endereço que ele alcance, como um nome do Tailscale.",
  },
  grant: {
    scopes: "O que pode fazer",
    where: "Onde",
    everywhere: "Todos os workspaces, inclusive os futuros",
    all: "todos os workspaces",
    some_zero: "nenhum workspace",
    some_one: "{{count}} workspace",
    some_many: "{{count}} de workspaces",
    some_other: "{{count}} workspaces",
    nothing: "nenhum escopo",
    summary: "{{scopes}} · {{where}}",
  },
  scope: {
    read: "Ler conversas e arquivos.",
    write: "Alterar arquivos, o que pode dar acesso a toda a sua conta.",
    terminal: "Abrir shells. Isso equivale a toda a sua conta no host.",
    agent: "Executar agentes e responder a eles. Isso equivale a toda a sua conta no host.",
    browser: "Acompanhar e assumir o navegador de um agente.",
    admin:
      "Gerenciar dispositivos e workspaces, ler o log inteiro e parar o host. Um administrador pode conceder tudo, inclusive a si mesmo.",
  },
};
