import init from "./kwire-worker.js";

// A failure inside a promise would otherwise leave the page waiting.
self.addEventListener("unhandledrejection", (event) => reportError(event.reason));
await init();
