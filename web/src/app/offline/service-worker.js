// Caches one build of the client, so that the page opens while its host is unreachable.

/** Timeout for the host to serve the page. After it, the cached page is used. */
const PAGE_TIMEOUT = 3000;
/** Ends an attempt to fetch one file, whose connection may have gone silent. */
const FILE_TIMEOUT = 30_000;
const MAX_ATTEMPTS = 3;
const PREFIX = `daymark ${self.registration.scope} `;
const CACHE = PREFIX + BUILD.id;

const cached = (request) => caches.match(request, { cacheName: CACHE, ignoreVary: true });

/**
 * Fetches one file at a time, to leave most of a slow link to the tunnel. Each is kept as it arrives, so an
 * installation that fails leaves less for the next.
 */
async function cacheThisBuild() {
  const cache = await caches.open(CACHE);
  for (const file of BUILD.files) {
    for (let attempt = 1; !(await cached(file)); attempt++) {
      await cache.add(new Request(file, { signal: AbortSignal.timeout(FILE_TIMEOUT) })).catch((error) => {
        if (attempt === MAX_ATTEMPTS) throw error;
      });
    }
  }
  await self.skipWaiting();
}

async function dropOtherBuilds() {
  const others = (await caches.keys()).filter((name) => name.startsWith(PREFIX) && name !== CACHE);
  await Promise.all(others.map((name) => caches.delete(name)));
  await self.clients.claim();
}

/** Tries the network first, so that an upgrade shows at once. A proxy's 5xx counts as no answer. */
async function page(request) {
  const fresh = fetch(request);
  const late = new Promise((resolve) => setTimeout(resolve, PAGE_TIMEOUT));
  const answer = await Promise.race([fresh.catch(() => undefined), late]);
  return answer && answer.status < 500 ? answer : ((await cached("./")) ?? fresh);
}

/** Keeps a file that was left out of the installation, once the page has asked for it. */
async function fetchAndKeep(event) {
  const response = await fetch(event.request);
  if (response.ok && event.request.url.startsWith(self.registration.scope + BUILD.onDemand)) {
    const copy = response.clone();
    event.waitUntil(caches.open(CACHE).then((cache) => cache.put(event.request, copy)));
  }
  return response;
}

self.addEventListener("install", (event) => event.waitUntil(cacheThisBuild()));
self.addEventListener("activate", (event) => event.waitUntil(dropOtherBuilds()));
self.addEventListener("fetch", (event) => {
  const { request } = event;
  if (request.method !== "GET") return;
  if (request.url.split(/[?#]/)[0] === self.registration.scope) event.respondWith(page(request));
  else event.respondWith(cached(request).then((response) => response ?? fetchAndKeep(event)));
});
