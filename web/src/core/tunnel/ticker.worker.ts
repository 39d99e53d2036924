// Ticks twice a second. Browsers throttle a hidden page's timers to once a minute, but not a worker's.

setInterval(() => postMessage(null), 500);
