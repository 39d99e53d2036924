// Whether a hub serves this page, rather than a host.

export const onHub = document.querySelector("meta[name=daymark-hub]") !== null;
