// Text for a hub: signing in, machines, the account, and requests for access.

import type { hub as english } from "../en/hub";
import type { Translation } from "../translation";

export const hub: Translation<typeof english> = {
  signIn: {
    title: "Iniciar sesión",
    to: {
      reach: "Accede a tus máquinas desde cualquier lugar.",
      pair: "Tu invitación está guardada y se usará en cuanto inicies sesión.",
      approve: "Después podrás responder al código.",
    },
    passkey: "Entrar con llave de acceso",
    github: "Entrar con GitHub",
    githubRefused: "GitHub no completó el inicio de sesión. Inténtalo de nuevo o elige otra forma.",
    githubElsewhere: "Ese inicio de sesión con GitHub no empezó en esta pestaña. Inténtalo de nuevo aquí.",
    join: "Crear una cuenta",
    name: "Tu nombre",
    noPasskey:
      "¿No tienes llave de acceso aquí? Obtén un enlace en Cuenta, desde un dispositivo con sesión, o con «daymark hub recover» en el hub.",
    needsName:
      "Las llaves de acceso requieren un nombre de dominio, y la dirección de este hub es una IP. Define hub.public_url en su configuración con un nombre.",
    otherAddress: "Las llaves de acceso y GitHub solo funcionan en la dirección del propio hub:",
  },
  email: {
    address: "Correo electrónico",
    send: "Recibir un código por correo",
    title: "Revisa tu correo",
    hint: "Se envió un código de 8 dígitos a {{address}}. Sirve durante 10 minutos.",
    code: "Código",
    again: "Empezar de nuevo",
  },
  passkey: {
    title: "Añadir una llave de acceso",
    hint: "Con ella entras en este hub con tu huella, tu rostro o un PIN. El enlace sirve una vez.",
    replaces:
      "Este navegador ya tiene una sesión. Pasará a la cuenta del enlace, así que continúa solo si el enlace es tuyo.",
    create: "Crear llave de acceso",
    list: "Llaves de acceso",
    added: "Añadida el {{when}}",
    here: "Añadir una llave aquí",
    elsewhere: "Añadir en otro dispositivo",
    qr: "Código QR del enlace de la llave de acceso",
    linkHint: "Quien abra este enlace podrá entrar en tu cuenta. Sirve una vez. Caduca: {{when}}",
    removeTitle: "¿Quitar la llave de acceso de {{name}}?",
    removeHint: "Ya no servirá para entrar. Los navegadores con sesión la conservan.",
    cancelled: "No se usó ninguna llave de acceso. Se canceló, o este dispositivo no tiene ninguna para este hub.",
    exists: "Este dispositivo ya tiene una llave de acceso para esa cuenta.",
    insecure: "Las llaves de acceso requieren HTTPS, y esta página llegó por HTTP simple.",
    unsupported: "Este navegador no admite llaves de acceso.",
  },
  machines: {
    title: "Máquinas",
    none: "Aún no has añadido ninguna máquina.",
    thisTab: "Esta pestaña",
    paired: "Vinculada con este navegador",
    unpaired: "Sin vincular con este navegador",
    enrolled: "Añadida el {{when}}",
    open: "Abrir",
    disable: "Desactivar",
    enable: "Activar",
    revokeHint:
      "Es permanente. Se cancelan los turnos, los mensajes en cola y las terminales iniciados a través del hub, y el trabajo local continúa. Para volver, hay que añadirla de nuevo.",
    changedKey:
      "Esta no es la máquina {{name}} que vinculaste: su clave es distinta. Si no la configuraste de nuevo, algo podría estar suplantándola.",
    forget: "Olvidar la clave anterior",
    forgetTitle: "¿Olvidar la clave anterior de {{name}}?",
    forgetHint:
      "Hazlo solo si sabes por qué cambió la clave. Es más seguro abrir un enlace de «daymark pair» de esa máquina, que demuestra la clave nueva.",
    add: "Añadir una máquina",
    addHint:
      "Ejecuta esto en la máquina donde está tu código y escribe el código que muestra. Aquí también sirve un enlace de invitación.",
    code: "Código o enlace",
    continue: "Continuar",
  },
  approve: {
    title: "Responder a un código",
    host: "¿Añadir {{name}}?",
    hostHint: "Aprueba solo si tu máquina muestra exactamente estas palabras.",
    shell: "¿Iniciar sesión en la línea de comandos de {{name}}?",
    shellHint:
      "Tendrá tu cuenta en este hub durante 30 días. Aprueba solo si acabas de ejecutar tú «daymark connect» y muestra {{code}}, nunca con un código o enlace que te hayan enviado.",
  },
  account: {
    title: "Cuenta",
    method: {
      passkey: "Cuenta con llave de acceso",
      github: "Cuenta de GitHub",
      email: "Cuenta de correo",
      approval: "Línea de comandos",
    },
    signIns: "Sesiones",
    since: "Desde el {{when}}",
    this: "Este navegador",
    end: "Cerrar",
    signOut: "Cerrar sesión",
  },
  hubState: {
    connecting: "Conectando…",
    online: "En línea",
    offline: "Sin conexión",
    disabled: "Desactivada",
    revoked: "Revocada",
  },
  hubStanding: {
    connecting: "El host se está conectando a su hub.",
    online: "Los dispositivos llegan a este host a través del hub.",
    offline: "El host no llega a su hub y sigue intentándolo.",
    disabled: "Está desactivado en la página Máquinas del hub y sigue funcionando en local.",
    revoked: "Fue revocado en el hub. Para volver, ejecuta «daymark enroll» de nuevo.",
  },
  access: {
    request: "Solicitar acceso",
    waiting: "Esperando aprobación",
    compare: "El host debe mostrar exactamente estas palabras. Si muestra otras, deniega la solicitud.",
    where: "Apruébala en 10 minutos, en los Pendientes de un administrador o ejecutando esto en el host:",
    retrying: "Esta página sigue intentándolo.",
  },
  requests: {
    title: "Solicitan acceso",
    count_one: "{{count}} solicita acceso",
    count_many: "{{count}} solicitan acceso",
    count_other: "{{count}} solicitan acceso",
    hint: "Un dispositivo puede dar cualquier nombre. Acéptalo solo si su pantalla muestra exactamente estas palabras.",
    fingerprint: "Huella digital",
    match: "Las palabras coinciden",
    approve: "Aprobar",
    deny: "Denegar",
  },
};
