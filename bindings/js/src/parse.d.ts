// The build copies eventsource-parser into `dist`, so that a page can load the client without a bundler.

export { createParser } from "eventsource-parser";
