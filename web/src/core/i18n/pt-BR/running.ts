// Text for a host's first run, for signing an agent in, and for stopping the host.

import type { running as english } from "../en/running";
import type { Translation } from "../translation";

export const running: Translation<typeof english> = {
  firstRun: {
    title: "Instale um agente para começar",
    hint: "O host ainda não tem nenhum. Escolha um, execute o comando no host, entre nele e procure de novo.",
    meanwhile: "Terminais e arquivos funcionam sem um agente.",
    terminal: "Abrir um terminal",
    files: "Ver arquivos",
  },
  agentSignIn: {
    needed: "{{agent}} está sem login.",
    forbidden: "{{agent}} está sem login. Faça o login no host ou em um dispositivo que possa abrir terminais.",
    open: "Fazer login",
    continue: "Continuar o login",
    title: "Fazer login em {{agent}}",
    asking: "Perguntando a {{agent}} como fazer login…",
    none: "{{agent}} não oferece como fazer login daqui. Use a linha de comando dele no host.",
    inTerminal: "Em um terminal",
    private: "Este é o login do próprio agente. O Daymark não guarda nada do que você digita ou vê nele.",
    starting: "Iniciando…",
    visit: "Abrir {{site}}",
    waiting: "Aguardando você terminar lá. Depois, suas mensagens serão executadas.",
    done: "Já fiz login",
  },
  power: {
    restart: "Reiniciar o host",
    stop: "Parar o host",
    restartTitle: "Reiniciar {{host}}?",
    stopTitle: "Parar {{host}}?",
    restartHint:
      "O Daymark reinicia e relê a configuração. Os terminais continuam rodando, e os dispositivos se reconectam sozinhos.",
    stopHint:
      "Os terminais são encerrados, e nenhum dispositivo o alcança até que alguém execute “daymark start” naquela máquina.",
    idle: "Nenhum turno em andamento.",
    continues: "Os turnos em andamento continuam sem interrupção.",
    interrupts_one: "Isto interrompe {{count, number}} turno em andamento:",
    interrupts_many: "Isto interrompe {{count, number}} de turnos em andamento:",
    interrupts_other: "Isto interrompe {{count, number}} turnos em andamento:",
  },
};
