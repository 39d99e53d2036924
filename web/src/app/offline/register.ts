// Installs the service worker, which browsers offer only on secure origins.

export function registerServiceWorker(): void {
  if (!("serviceWorker" in navigator) || !import.meta.env.PROD) return;
  navigator.serviceWorker.register("service-worker.js").catch((error: unknown) => {
    console.warn("The page will not open while the host is away.", error);
  });
}
