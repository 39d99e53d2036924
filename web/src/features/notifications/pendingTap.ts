// Hands the target of a tapped notification from the push worker to a page that may not be running yet.
// When a tap starts the installed app on an iPhone, the app opens at its start address whatever the worker
// asks for, and a message to it is lost. The Cache API is storage that both can use.

/** A page that starts later than this was not started by the tap. */
const LIFETIME = 2 * 60_000;

/** `page` is the client's address, since several clients can share an origin. */
const nameOf = (page: string) => `daymark-tap ${page}`;

export async function saveTap(page: string, fragment: string): Promise<void> {
  const cache = await caches.open(nameOf(page));
  await cache.put(page, new Response(JSON.stringify({ fragment, time: Date.now() })));
}

/** Returns the saved target to one caller only, and removes it. */
export async function takeTap(page: string): Promise<string | undefined> {
  const saved = await caches.match(page, { cacheName: nameOf(page) });
  if (!saved) return undefined;
  const { fragment, time } = (await saved.json()) as { fragment: string; time: number };
  const taken = await caches.delete(nameOf(page));
  return taken && Date.now() - time < LIFETIME ? fragment : undefined;
}
