// The service worker. It keeps one whole version of the site, so that one visit is enough.
// A new build changes VERSION, and so this file, which makes the browser install it afresh.
const FILES = $FILES;
const VERSION = $VERSION;
const FAMILY = `tinygrad-lecture ${registration.scope} `; // other sites may share the origin
const CACHE = FAMILY + VERSION;

addEventListener("install", (event) => {
  const requests = FILES.map((path) => new Request(path, { cache: "no-cache" }));
  event.waitUntil(caches.open(CACHE).then((cache) => cache.addAll(requests)).then(() => skipWaiting()));
});

addEventListener("activate", (event) => {
  const outdated = (name) => name.startsWith(FAMILY) && name !== CACHE;
  const clear = (names) => Promise.all(names.filter(outdated).map((name) => caches.delete(name)));
  event.waitUntil(caches.keys().then(clear).then(() => clients.claim()));
});

// A host may have redirected index.html to "./", and a browser opens no response that says so.
async function fromCache(path) {
  const kept = await caches.match(path, { cacheName: CACHE });
  return kept?.redirected ? new Response(kept.body, kept) : kept;
}

// On this computer a port is used by one server after another, so whichever is running is asked first.
const LOCAL = ["localhost", "127.0.0.1", "[::1]"].includes(location.hostname);

async function answer(request, path) {
  if (LOCAL) return fetch(request).catch(() => fromCache(path));
  return (await fromCache(path)) ?? fetch(request);
}

addEventListener("fetch", (event) => {
  const url = event.request.url.split(/[?#]/)[0];
  const path = url === registration.scope ? "index.html" : url.slice(registration.scope.length);
  if (url.startsWith(registration.scope) && FILES.includes(path)) event.respondWith(answer(event.request, path));
});
