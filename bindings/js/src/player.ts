// A player of a world on an aoi-server. This is all that a game's page needs, and it loads no wasm.

import { Following, warnOfRefusal, type Address, type Follower, type FollowOptions } from "./client.js";
import { encodeMove, type Move, type Replica } from "./messages.js";
import type { ViewPool } from "./pool.js";
import { Prediction } from "./prediction.js";
import type { Pose } from "./smoothing.js";

/** The settings of `join`. A socket takes its ticket in the URL, and no token. */
export interface JoinOptions<Id = number, D = unknown, E = unknown> extends Omit<
  FollowOptions<Id, D, E>,
  "token"
> {
  /** `false` speaks JSON in place of the compact form. It is far larger, but can be read in a browser's tools. */
  binary?: boolean;
}

/** A player's socket, which opens again after any break. */
export interface Player<Id = number, D = unknown, E = unknown> extends Follower<Id, D> {
  /** Call it as often as you like: the last move is the one that is sent, also after a break. */
  move(to: Move): void;
  /** Sends a one-off event to those who see the player. Gives `false`, and drops it, during a break. */
  emit(data: E): boolean;
  /** Sends a message to the game's logic, and gives its `seq`. Gives nothing, and drops it, during a break. */
  input(data: unknown): number | undefined;
  /** Where to draw the player, and to take its next step from: its last move, unless the server has overruled that. */
  readonly position: Pose | undefined;
}

/** Keeps a fast screen's moves well within the server's rate. */
const MOVE_INTERVAL_MS = 15;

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
  const prediction = new Prediction();
  let lastInput = 0;
  let timer: ReturnType<typeof setTimeout> | undefined;

  const say = (message: object): boolean => following.send(JSON.stringify(message));
  const flush = (): void => {
    const send = (move: Move & { seq: number }): boolean =>
      binary ? following.send(encodeMove(move)) : say({ type: "move", ...move });
    if (timer === undefined && prediction.flush(send))
      timer = setTimeout(() => ((timer = undefined), flush()), MOVE_INTERVAL_MS);
  };
  const address = async (): Promise<string> =>
    String(typeof url === "string" ? url : await url()).replace(/^http/i, "ws");
  const hooks: JoinOptions<Id, D, E> = {
    onConnection(connected) {
      // A socket takes messages long after its network has died. The last move is sent again, and the logic
      // is told if it lacks the last input.
      prediction.isUnsent = true;
      flush();
      if (connected && lastInput) say({ type: "sent", seq: lastInput });
      options.onConnection?.(connected);
    },
    onTick(tick, observer) {
      prediction.confirm(observer);
      options.onTick?.(tick, observer);
    },
    onRefusal(refusal) {
      prediction.refuse(refusal);
      (options.onRefusal ?? warnOfRefusal)(refusal);
    },
    onRedirect(to) {
      prediction.reset();
      lastInput = 0;
      options.onRedirect?.(to);
    },
  };
  const following = new Following(address, pool, { ...options, ...hooks }, binary);

  const player = Object.assign(following.start(), {
    move: (to: Move): void => (prediction.move(to), flush()),
    emit: (data: E): boolean => say({ type: "emit", data }),
    input: (data: unknown) => (say({ type: "input", seq: lastInput + 1, data }) ? ++lastInput : undefined),
  });
  return Object.defineProperty(player, "position", { get: () => prediction.pose }) as Player<Id, D, E>;
}
