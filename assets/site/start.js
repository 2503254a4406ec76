// In a file of its own, since the content security policy allows no inline script.
import init from "./kwire.js";

await init();
