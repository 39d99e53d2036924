// Text for what can go wrong, here or on the host.

import type { failures as english } from "../en/failures";
import type { Translation } from "../translation";

export const failures: Translation<typeof english> = {
  failure: {
    offline: "El host no responde, así que no se cambió nada. Reinténtalo cuando vuelva.",
    unknown: "La conexión se perdió antes de que el host respondiera. Comprueba si funcionó antes de reintentarlo.",
    tooLarge: "Eso supera los 16 MiB que el host acepta de una vez.",
    browser: "El navegador lo rechazó: {{detail}}",
    unexpected: "Algo salió mal: {{detail}}",
    detailed: "{{sentence}} Detalle: {{detail}}",
    crashed: "No se pudo mostrar esta página",
    crashedHint: "Tus agentes, borradores y mensajes sin enviar están a salvo.",
  },
  code: {
    bad_request: "El host no puede aceptarlo tal como está.",
    unknown_method: "El host no sabe hacer eso. Quizá haya que actualizarlo.",
    forbidden: "Eso no está permitido.",
    not_found: "Eso no se encontró en el host.",
    conflict: "Eso entra en conflicto con algo que ya se hizo.",
    too_large: "Eso supera el límite de tamaño.",
    overloaded: "Hay demasiadas cosas en curso. Reinténtalo en un momento.",
    busy: "No se puede hacer eso mientras haya otro trabajo en curso.",
    not_in_queue: "Ese mensaje ya se inició o salió de la cola.",
    ask_closed: "Eso ya se respondió, o el agente ya no espera la respuesta.",
    agent_unavailable: "El agente no está disponible.",
    disk_full: "El disco del host está lleno. Libera espacio y reinténtalo.",
    exists: "Ya existe algo con ese nombre.",
    changed: "Eso cambió en el host después de leerlo.",
    wrong_digest: "El archivo llegó dañado y no se conservó. Vuelve a enviarlo.",
    cancelled: "Eso se canceló.",
    needs_confirmation: "Se perdería algo, así que hay que confirmarlo.",
    git_failed: "Git no pudo hacer eso.",
    browser_failed: "El navegador del host no funciona.",
    held: "Otra persona tiene el control de este navegador.",
    not_watching: "Solo se puede tomar el control del navegador con su página a la vista.",
    not_holder: "Ya no tienes el control de este navegador.",
    outcome_unknown: "El host no sabe si funcionó. Compruébalo antes de reintentarlo.",
    internal: "Algo salió mal en el host.",
    not_paired: "Este dispositivo no está vinculado al host.",
    invitation_used: "Esa invitación ya se usó.",
    invitation_expired: "Esa invitación ha caducado.",
    invitation_invalid: "Esa invitación no es válida.",
    revoked: "Este dispositivo fue revocado.",
    grant_changed: "El acceso de este dispositivo cambió. Reinténtalo.",
    handshake_failed: "Este no es el host que vinculaste, o usa otra versión.",
    malformed: "El host no pudo leer la solicitud. Recarga esta página.",
    timed_out: "Eso tardó demasiado.",
    shutting_down: "El host se está apagando.",
    disconnected: "La conexión se cerró.",
    other: "El host lo rechazó.",
  },
  storage: {
    title: "No se pueden usar los datos guardados en este navegador",
    newer: "Los guardó un Daymark más reciente y siguen intactos. Actualiza el host o usa otro perfil del navegador.",
    unreadable:
      "No se puede leer la clave de este dispositivo, que sigue intacta. Para empezar de cero, borra los datos de este sitio y vuelve a vincularlo.",
    unavailable:
      "Daymark necesita guardar su clave y tus mensajes sin enviar. Permite que este sitio almacene datos y recarga.",
    outbox_full: "Ya hay 100 mensajes esperando al host. Espera a que se envíen o descarta algunos.",
  },
  trouble: {
    host: "No se puede leer una vinculación guardada, que sigue intacta.",
    message: "No se puede leer un mensaje sin enviar, que sigue intacto.",
    draft:
      "No se puede leer un borrador guardado, que sigue intacto. Lo que escribas ahí ahora no se guarda hasta que lo envíes.",
    edit: "No se puede leer el texto sin guardar de un archivo, que sigue intacto. Si vuelves a editar el archivo, se reemplaza.",
    cache: "No se puede leer parte de la copia sin conexión, que sigue intacta.",
    unsaved: "Este navegador no pudo guardar. Puede que no le quede espacio.",
    superseded: "Otra pestaña actualizó Daymark. Recarga esta.",
  },
};
