// What the page says while the rest of the client loads. Only its first script has this.

import type { boot as english } from "../en/boot";
import type { Translation } from "../translation";

export const boot: Translation<typeof english> = {
  loading: "Carregando o aplicativo…",
  retrying: "A conexão está ruim. Tentando de novo…",
  failed: "Não foi possível carregar o aplicativo",
  reload: "Recarregar",
};
