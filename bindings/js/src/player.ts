// A player of a world on an aoi-server. This is all that a game's page needs, and it loads no wasm.

import { Following, type Address, type Follower, type FollowOptions } from "./client.js";
import { encodeMove, type Move, type Replica } from "./messages.js";
import type { ViewPool } from "./pool.js";

/** The settings of `join`. A socket takes its ticket in the URL, and no token. */
export interface JoinOptions<Id = number, D = unknown, E = unknown> extends Omit<
  FollowOptions<Id, D, E>,
  "token"
> {
  /** `false` speaks JSON, which is larger, but needs no `TextDecoder`. */
  binary?: boolean;
}

/** A player's socket, which opens again after any break. */
export interface Player<Id = number, D = unknown, E = unknown> extends Follower<Id, D> {
  /** Call it as often as you like: the last move is the one that is sent, also after a break. */
  move(to: Move): void;
  /** Sends a one-off event to those who see the player. Gives `false`, and drops it, during a break. */
  emit(data: E): boolean;
}

/** Keeps a fast screen's moves well within the server's rate. */
const MOVE_INTERVAL_MS = 15;
/** A move is taken to have arrived if the connection still lives this long after it was sent. */
const SETTLED_MS = 3_000;

/**
 * Opens `…/entities/{id}/socket`, and keeps `pool` in step with what that entity sees. Give `url` as a function
 * to fetch a fresh ticket for each connection.
 */
export function join<T, Id = number, D = unknown, E = unknown>(
  url: Address,
  pool: ViewPool<T, Id, Replica<Id, D>>,
  options: JoinOptions<Id, D, E> = {},
): Player<Id, D, E> {
  const binary = options.binary ?? true;
  /** The last move, until it is known to have arrived. A socket takes moves long after its network has died. */
  let last: Move | undefined;
  let isSent = true;
  let sentAt = 0;
  let timer: ReturnType<typeof setTimeout> | undefined;

  const flush = (): void => {
    if (!last || isSent || timer !== undefined) return;
    const { x, y, z, facing } = last;
    isSent = following.send(binary ? encodeMove(last) : JSON.stringify({ type: "move", x, y, z, facing }));
    sentAt = Date.now();
    if (isSent) timer = setTimeout(() => ((timer = undefined), flush()), MOVE_INTERVAL_MS);
  };
  const address = async (): Promise<string> =>
    String(typeof url === "string" ? url : await url()).replace(/^http/i, "ws");
  const onConnection = (connected: boolean): void => {
    isSent = false;
    flush();
    options.onConnection?.(connected);
  };
  const following = new Following(address, pool, { ...options, onConnection }, binary);
  following.onHeard = (observer) => {
    const isThere = (axis: keyof Move): boolean =>
      last?.[axis] === undefined || Math.fround(last[axis]) === Math.fround(observer?.[axis] ?? 0);
    const hasArrived = observer && (["x", "y", "z", "facing"] as const).every(isThere);
    if (isSent && (hasArrived || Date.now() - sentAt > SETTLED_MS)) last = undefined;
  };

  return Object.assign(following.start(), {
    move(to: Move): void {
      last = { ...last, ...to };
      isSent = false;
      flush();
    },
    emit: (data: E): boolean => following.send(JSON.stringify({ type: "emit", data })),
  });
}
