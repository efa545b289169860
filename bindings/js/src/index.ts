export { diffViewport, distance, isVisible, leaves, type ViewportDiff } from "./helpers.js";
export { AoiError, init, type WasmInstance } from "./module.js";
export * from "./remote.js";
export type * from "./types.js";
export { World } from "./world.js";
