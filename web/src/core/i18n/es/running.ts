// Text for a host's first run, for signing an agent in, and for stopping the host.

import type { running as english } from "../en/running";
import type { Translation } from "../translation";

export const running: Translation<typeof english> = {
  firstRun: {
    title: "Instala un agente para empezar",
    hint: "El host aún no tiene ninguno. Elige uno, ejecuta su comando en el host, inicia sesión en él y vuelve a buscar.",
    meanwhile: "Las terminales y los archivos funcionan sin agente.",
    terminal: "Abrir una terminal",
    files: "Ver archivos",
  },
  agentSignIn: {
    needed: "{{agent}} no tiene la sesión iniciada.",
    forbidden:
      "{{agent}} no tiene la sesión iniciada. Iníciala en el host o desde un dispositivo que pueda abrir terminales.",
    open: "Iniciar sesión",
    continue: "Seguir iniciando sesión",
    title: "Iniciar sesión en {{agent}}",
    asking: "Preguntando a {{agent}} cómo inicia sesión…",
    none: "{{agent}} no ofrece ninguna forma de iniciar sesión desde aquí. Usa su propia línea de comandos en el host.",
    inTerminal: "En una terminal",
    private: "Este es el inicio de sesión del propio agente. Daymark no guarda nada de lo que escribas o veas en él.",
    starting: "Iniciando…",
    visit: "Abrir {{site}}",
    waiting: "Esperando a que termines allí. Después se ejecutarán tus mensajes.",
    done: "Ya inicié sesión",
  },
  power: {
    restart: "Reiniciar el host",
    stop: "Detener el host",
    restartTitle: "¿Reiniciar {{host}}?",
    stopTitle: "¿Detener {{host}}?",
    restartHint:
      "Daymark se reinicia y vuelve a leer su configuración. Las terminales siguen en marcha y los dispositivos se reconectan solos.",
    stopHint:
      "Sus terminales se cierran y ningún dispositivo podrá llegar a él hasta que alguien ejecute «daymark start» en esa máquina.",
    idle: "No hay ningún turno en curso.",
    continues: "Los turnos en curso continúan sin interrupción.",
    interrupts_one: "Esto interrumpe {{count, number}} turno en curso:",
    interrupts_many: "Esto interrumpe {{count, number}} de turnos en curso:",
    interrupts_other: "Esto interrumpe {{count, number}} turnos en curso:",
  },
};
