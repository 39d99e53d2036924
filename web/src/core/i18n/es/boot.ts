// What the page says while the rest of the client loads. Only its first script has this.

import type { boot as english } from "../en/boot";
import type { Translation } from "../translation";

export const boot: Translation<typeof english> = {
  loading: "Cargando la aplicación…",
  retrying: "La conexión es mala. Reintentando…",
  failed: "No se pudo cargar la aplicación",
  reload: "Recargar",
};
