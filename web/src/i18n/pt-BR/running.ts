// Text for a host's first run, and for stopping it.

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
    interrupts_one: "Isto interrompe {{count, number}} turno em andamento:",
    interrupts_many: "Isto interrompe {{count, number}} de turnos em andamento:",
    interrupts_other: "Isto interrompe {{count, number}} turnos em andamento:",
  },
};
