// Ticks once a second. A hidden page's own timers may run only once a minute; a worker's do not slow.

setInterval(() => postMessage(null), 1000);
