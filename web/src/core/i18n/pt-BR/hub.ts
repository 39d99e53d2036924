// Text for a hub: signing in, machines, the account, and requests for access.

import type { hub as english } from "../en/hub";
import type { Translation } from "../translation";

export const hub: Translation<typeof english> = {
  signIn: {
    title: "Entrar",
    to: {
      reach: "Acesse suas máquinas de qualquer lugar.",
      pair: "Seu convite está guardado e será usado assim que você entrar.",
      approve: "Depois você poderá responder ao código.",
    },
    passkey: "Entrar com chave de acesso",
    github: "Entrar com o GitHub",
    githubRefused: "O GitHub não concluiu a entrada. Tente de novo ou escolha outra forma.",
    githubElsewhere: "Essa entrada com o GitHub não começou nesta aba. Tente de novo aqui.",
    join: "Criar uma conta",
    name: "Seu nome",
    noPasskey:
      "Sem chave de acesso aqui? Obtenha um link em Conta, num dispositivo conectado, ou com “daymark hub recover” no hub.",
    needsName:
      "Chaves de acesso exigem um nome de domínio, e o endereço deste hub é um IP. Defina hub.public_url na configuração dele com um nome.",
    otherAddress: "Chaves de acesso e GitHub só funcionam no endereço do próprio hub:",
  },
  email: {
    address: "Endereço de e-mail",
    send: "Receber um código por e-mail",
    title: "Confira seu e-mail",
    hint: "Um código de 8 dígitos foi enviado para {{address}}. Ele vale por 10 minutos.",
    code: "Código",
    again: "Começar de novo",
  },
  passkey: {
    title: "Adicionar uma chave de acesso",
    hint: "Com ela, você entra neste hub com sua digital, seu rosto ou um PIN. O link vale uma vez.",
    replaces:
      "Este navegador já está conectado. Ele passará para a conta do link, por isso só continue se o link for seu.",
    create: "Criar chave de acesso",
    list: "Chaves de acesso",
    added: "Adicionada em {{when}}",
    here: "Adicionar uma chave aqui",
    elsewhere: "Adicionar em outro dispositivo",
    qr: "QR code do link da chave de acesso",
    linkHint: "Quem abrir este link poderá entrar na sua conta. Ele vale uma vez, até {{when}}.",
    removeTitle: "Remover a chave de acesso de {{name}}?",
    removeHint: "Ela deixa de servir para entrar. Os navegadores já conectados continuam conectados.",
    cancelled:
      "Nenhuma chave de acesso foi usada. A operação foi cancelada, ou este dispositivo não tem uma para este hub.",
    exists: "Este dispositivo já tem uma chave de acesso para essa conta.",
    insecure: "Chaves de acesso exigem HTTPS, e esta página veio por HTTP simples.",
    unsupported: "Este navegador não tem chaves de acesso.",
  },
  machines: {
    title: "Máquinas",
    none: "Você ainda não adicionou nenhuma máquina.",
    thisTab: "Esta aba",
    paired: "Pareada com este navegador",
    unpaired: "Não pareada com este navegador",
    enrolled: "Adicionada em {{when}}",
    open: "Abrir",
    disable: "Desativar",
    enable: "Ativar",
    revokeHint:
      "Isso é permanente. Os turnos, as mensagens na fila e os terminais iniciados pelo hub são cancelados, e o trabalho local continua. Para voltar, ela precisa ser adicionada de novo.",
    changedKey:
      "Esta não é a máquina {{name}} com que você pareou: a chave é diferente. Se você não a configurou de novo, algo pode estar se passando por ela.",
    forget: "Esquecer a chave antiga",
    forgetTitle: "Esquecer a chave antiga de {{name}}?",
    forgetHint:
      "Faça isso só se souber por que a chave mudou. É mais seguro abrir um link de “daymark pair” dessa máquina, que comprova a nova chave.",
    add: "Adicionar uma máquina",
    addHint:
      "Execute isto na máquina onde está o seu código e digite o código exibido. Um link de convite também serve aqui.",
    code: "Código ou link",
    continue: "Continuar",
  },
  approve: {
    title: "Responder a um código",
    host: "Adicionar {{name}}?",
    hostHint: "Aprove só se a sua máquina mostrar exatamente estas palavras.",
    shell: "Conectar a linha de comando de {{name}}?",
    shellHint:
      "Ela terá a sua conta neste hub por 30 dias. Aprove só se você mesmo acabou de executar “daymark connect” e ele mostra {{code}}, nunca com um código ou link enviado por alguém.",
  },
  account: {
    title: "Conta",
    method: {
      passkey: "Conta com chave de acesso",
      github: "Conta do GitHub",
      email: "Conta de e-mail",
      approval: "Linha de comando",
    },
    signIns: "Sessões",
    since: "Desde {{when}}",
    this: "Este navegador",
    end: "Encerrar",
    signOut: "Sair",
  },
  hubState: {
    connecting: "Conectando…",
    online: "Online",
    offline: "Offline",
    disabled: "Desativada",
    revoked: "Revogada",
  },
  hubStanding: {
    connecting: "O host está se conectando ao hub.",
    online: "Os dispositivos alcançam este host pelo hub.",
    offline: "O host não alcança o hub e continua tentando.",
    disabled: "Ele foi desativado na página Máquinas do hub e continua funcionando localmente.",
    revoked: "Ele foi revogado no hub. Para voltar, execute “daymark enroll” de novo.",
  },
  access: {
    request: "Pedir acesso",
    waiting: "Aguardando aprovação",
    compare: "O host deve mostrar exatamente estas palavras. Se mostrar outras, negue o pedido.",
    where: "Aprove em até 10 minutos, nas Pendências de um administrador ou executando isto no host:",
    retrying: "Esta página continua tentando.",
  },
  requests: {
    title: "Pedindo acesso",
    count_one: "{{count}} pede acesso",
    count_many: "{{count}} pedem acesso",
    count_other: "{{count}} pedem acesso",
    hint: "Um dispositivo pode dar qualquer nome. Só o aceite se a tela dele mostrar exatamente estas palavras.",
    fingerprint: "Impressão digital",
    match: "As palavras conferem",
    approve: "Aprovar",
    deny: "Negar",
  },
};
