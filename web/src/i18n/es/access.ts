// Text for pairing, devices and the host's settings.

import type { access as english } from "../en/access";
import type { Translation } from "../translation";

export const access: Translation<typeof english> = {
  pair: {
    title: "Vincular este navegador",
    hint: "Ejecuta esto en la máquina donde está tu código. Luego abre el enlace que muestra o pégalo aquí.",
    orHint: "O ejecuta esto en el host. Luego abre el enlace que muestra o pégalo aquí.",
    link: "Enlace de invitación",
    go: "Vincular",
    bad: "Ese enlace de invitación está incompleto. Termina en #pair= y 86 caracteres más.",
    pairing: "Vinculando…",
    unreachable: "El host aún no responde. La invitación está guardada y esta página sigue intentándolo.",
    back: "Volver al host vinculado",
    device: "{{browser}} en {{system}}",
    browser: "Navegador",
  },
  refused: {
    not_paired: { title: "El host no conoce este navegador", hint: "Vincúlalo con una invitación nueva." },
    invitation_used: { title: "Esa invitación ya se usó", hint: "Cada una sirve una sola vez." },
    invitation_expired: { title: "Esa invitación ha caducado", hint: "Cada una sirve durante 10 minutos." },
    invitation_invalid: { title: "Esa invitación no es válida", hint: "Se retiró o es de otro host." },
    revoked: { title: "Este dispositivo fue revocado", hint: "Un administrador le quitó el acceso." },
    handshake_failed: {
      title: "Este no es el host que vinculaste",
      hint: "Su clave es distinta o usa otra versión.",
    },
    no_access: {
      title: "Conectado, aún sin acceso",
      hint: "Iniciar sesión en el hub no da acceso a un host. Su dueño autoriza cada dispositivo.",
    },
    request_denied: {
      title: "La solicitud fue denegada",
      hint: "Una invitación sigue sirviendo.",
    },
    expired: {
      title: "Nadie respondió a la solicitud",
      hint: "Cada una dura 10 minutos.",
    },
    machine_revoked: {
      title: "Esta máquina fue revocada",
      hint: "Para llegar a ella por el hub, regístrala de nuevo.",
    },
    machine_unknown: {
      title: "Esta máquina no está en tu cuenta",
      hint: "Entra en la cuenta que la registró, o regístrala en esta.",
    },
  },
  denied: {
    title: "Este dispositivo no puede hacer eso",
    hint: "Necesita el ámbito «{{scope}}», que un administrador puede conceder en la página Dispositivos.",
  },
  host: {
    title: "Ajustes",
    version: "Daymark {{version}}",
    scopes: "Este dispositivo: {{scopes}}",
    disconnect: "Desconectar esta pestaña",
    devicesHint: "Invitar, cambiar accesos, revocar",
    hub: "Hub",
    noHub: "Sin registrar en un hub",
    noHubHint:
      "Para llegar a este host desde cualquier lugar, ejecuta en él «daymark enroll» con la dirección de un hub.",
    machinesHint: "Tus otros hosts y tu cuenta",
  },
  workspaces: {
    title: "Espacios de trabajo",
    none: "Aún no hay espacios de trabajo.",
    path: "Carpeta en el host",
    pathOn: "Carpeta en {{machine}}",
    machine: "Máquina",
    theHost: "El host",
    named: "{{name}} en {{machine}}",
    removeHintOn: "La carpeta y sus archivos se quedan en {{machine}}.",
    example: "~/codigo/proyecto",
    add: "Añadir espacio de trabajo",
    remove: "Quitar",
    removeNamed: "Quitar {{name}}",
    removeTitle: "¿Quitar {{name}}?",
    removeHint: "La carpeta y sus archivos se quedan en el host.",
  },
  devices: {
    title: "Dispositivos",
    this: "Este dispositivo",
    owner: "La línea de comandos del host",
    online: "En línea",
    offline: "Sin conexión",
    paired: "Vinculado el {{when}}",
    grant: "Cambiar acceso",
    grantTitle: "Acceso de {{name}}",
    revoke: "Revocar",
    revokeTitle: "¿Revocar {{name}}?",
    revokeHint:
      "Pierde el acceso al instante. Sus mensajes en cola quedan en espera y sus invitaciones dejan de servir.",
    revokeSelf: "Este es el dispositivo que estás usando.",
    invite: "Invitar a un dispositivo",
    create: "Crear invitación",
    throughHub: "A través del hub",
    throughHubHint:
      "El dispositivo debe entrar en tu cuenta del hub. Sin esto, el enlace apunta a la dirección del propio host.",
    invitations: "Invitaciones pendientes",
    expires: "Sirve una vez. Caduca: {{when}}",
    withdraw: "Retirar",
    qr: "Código QR del enlace de invitación",
    unreachable:
      "Esta dirección solo funciona en el propio host. Para usar un teléfono, define public_url en la configuración del host con una dirección a su alcance, como un nombre de Tailscale.",
  },
  grant: {
    scopes: "Qué puede hacer",
    where: "Dónde",
    everywhere: "Todos los espacios de trabajo, también los futuros",
    all: "todos los espacios de trabajo",
    some_zero: "ningún espacio de trabajo",
    some_one: "{{count}} espacio de trabajo",
    some_many: "{{count}} de espacios de trabajo",
    some_other: "{{count}} espacios de trabajo",
    nothing: "ningún ámbito",
    summary: "{{scopes}} · {{where}}",
  },
  scope: {
    read: "Leer conversaciones y archivos.",
    write: "Modificar archivos, lo que puede dar acceso a toda tu cuenta.",
    terminal: "Abrir shells. Equivale a toda tu cuenta en el host.",
    agent: "Ejecutar agentes y responderles. Equivale a toda tu cuenta en el host.",
    browser: "Ver el navegador de un agente y tomar el control.",
    admin:
      "Administrar dispositivos y espacios de trabajo, leer todo el registro y detener el host. Un administrador puede conceder todo, incluso a sí mismo.",
  },
};
