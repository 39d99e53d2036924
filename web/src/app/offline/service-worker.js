// Caches one build of the client, so that it opens while the host that serves it is unreachable.

/** How long to wait for the host before serving the cached page. */
const PATIENCE = 3000;
const PREFIX = `daymark ${self.registration.scope} `;
const CACHE = PREFIX + BUILD.id;

const kept = (request) => caches.match(request, { cacheName: CACHE, ignoreVary: true });

async function keepThisBuild() {
  await (await caches.open(CACHE)).addAll(BUILD.files);
  await self.skipWaiting();
}

async function dropOtherBuilds() {
  const others = (await caches.keys()).filter((name) => name.startsWith(PREFIX) && name !== CACHE);
  await Promise.all(others.map((name) => caches.delete(name)));
  await self.clients.claim();
}

/** Tries the network first, so that an upgrade shows at once. A 5xx from a proxy falls back to the cache. */
async function page(request) {
  const fresh = fetch(request);
  const late = new Promise((resolve) => setTimeout(resolve, PATIENCE));
  const answer = await Promise.race([fresh.catch(() => undefined), late]);
  return answer && answer.status < 500 ? answer : ((await kept("./")) ?? fresh);
}

self.addEventListener("install", (event) => event.waitUntil(keepThisBuild()));
self.addEventListener("activate", (event) => event.waitUntil(dropOtherBuilds()));
self.addEventListener("fetch", (event) => {
  const { request } = event;
  if (request.method !== "GET") return;
  if (request.url.split(/[?#]/)[0] === self.registration.scope) event.respondWith(page(request));
  else event.respondWith(kept(request).then((response) => response ?? fetch(request)));
});
