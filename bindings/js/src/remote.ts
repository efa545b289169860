// `aoi-engine/client`: the part of the package that talks to a server, and needs no wasm module.

export { follow, type Address, type FollowOptions, type Follower } from "./client.js";
export type { Emitted, Move, Refusal, Replica } from "./messages.js";
export { join, type JoinOptions, type Player } from "./player.js";
export { ViewPool, type PoolHooks } from "./pool.js";
export type { Pose } from "./smoothing.js";
export type { Seen } from "./types.js";
