export { follow, type FollowOptions, type Follower } from "./client.js";
export { diffViewport, distance, isVisible, leaves, type ViewportDiff } from "./helpers.js";
export { AoiError, init, type Instantiated } from "./module.js";
export { ViewPool, type PoolHooks } from "./pool.js";
export type * from "./types.js";
export { World } from "./world.js";
