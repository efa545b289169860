export { diffViewport, distance, isVisible, leaves, type ViewportDiff } from "./helpers.js";
export { AoiError, init, type Instantiated } from "./module.js";
export * from "./remote.js";
export type * from "./types.js";
export { World } from "./world.js";
