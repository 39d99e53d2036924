// Text for making the host reachable from a phone.

import type { phone as english } from "../en/phone";
import type { Translation } from "../translation";

export const phone: Translation<typeof english> = {
  phone: {
    heading: "Celular",
    title: "Usar em um celular",
    hint: "Torne este host acessível e pareie com um QR code",
    isPrivate: "Dentro da sua rede do Tailscale",
    isPublic: "Aberto à internet, pelo Tailscale Funnel",
    isLan: "HTTP sem criptografia na rede local",
    off: "Desativar",
    offTitle: "Desativar estes endereços?",
    offSelf: "Este dispositivo usa um deles e vai perder a conexão.",
    offHint: "Os dispositivos continuam pareados e voltam a funcionar quando você reativar o mesmo endereço.",
    ways: "Como o celular chega ao host",
    way: {
      auto: "Automático",
      hub: "O hub",
      tailscale: "Tailscale",
      funnel: "Tailscale Funnel",
      lan: "Esta rede",
    },
    wayHint: {
      auto: "O hub do host, seu endereço público ou o Tailscale, o que ele tiver",
      hub: "O celular entra na sua conta por lá",
      tailscale: "Privado. O celular também precisa do Tailscale.",
      funnel: "Qualquer pessoa na internet pode carregar a página. Só dispositivos pareados entram.",
      lan: "HTTP sem criptografia e sem notificações. Só para uma rede confiável.",
    },
    skipCheck: "Não verificar o endereço",
    skipCheckHint: "Para um endereço que só o celular alcança",
    noWay:
      "Um celular ainda não tem como chegar a este host. Instale o Tailscale nos dois e faça login, adicione o host a um hub ou escolha Esta rede.",
    access: "O celular terá o mesmo acesso que este dispositivo.",
    working: "Preparando e verificando o endereço. A primeira vez pode levar um minuto.",
    show: "Mostrar QR code",
    ready: {
      hub: "Escaneie com a câmera do celular e entre no hub.",
      public_url: "Escaneie com a câmera do celular.",
      tailscale: "Ative o Tailscale no celular e escaneie com a câmera.",
      funnel: "Escaneie com a câmera do celular. O endereço está aberto à internet.",
      lan: "Conecte o celular à rede do host e escaneie com a câmera.",
    },
  },
};
