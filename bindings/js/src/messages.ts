// What a server sends about one observer, and a player's binary move.

import type { Seen } from "./types.js";

/** An entity as a client holds it. `D` is the type of your `data`. */
export interface Replica<Id = number, D = unknown> extends Seen<Id> {
  data?: D;
  /** Its parent, if the client holds that or is it. */
  parent?: Id;
  /** Only of the observer itself, and of those that it owns. */
  private?: unknown;
  /** Only of the observer itself: that of its last move to be applied. */
  seq?: number;
}

/** A one-off event: from an entity, at a point, or for this observer alone. `E` is the type of its `data`. */
export interface Emitted<Id = number, E = unknown> {
  from?: Id;
  x?: number;
  y?: number;
  z?: number;
  /** Set if a player sent it, and not the game's logic. It is then only a claim. */
  by?: "player";
  data: E;
}

/** Why the server refused a message, which then changed nothing. */
export interface Refusal {
  status: number;
  detail: string;
  /** That of the move or the input. */
  seq?: number;
  /** For a move: where the player really is. */
  x?: number;
  y?: number;
  z?: number;
}

/** Where a player goes. `z` and `facing` stay as they are unless given. */
export interface Move {
  x: number;
  y: number;
  z?: number;
  facing?: number;
}

/** A new value, which `null` clears, or else a merge patch of the old one. */
export type Change<Id, Name extends string> = { id: Id; patch?: unknown } & { [name in Name]?: unknown };

/** A snapshot or a diff. */
export interface Update<Id, D, E> {
  tick: number;
  observer?: Replica<Id, D>;
  entities?: Replica<Id, D>[];
  leave?: Id[];
  gone?: Id[];
  enter?: Replica<Id, D>[];
  moved?: Seen<Id>[];
  changed?: Change<Id, "data">[];
  private?: Change<Id, "private">[];
  events?: Emitted<Id, E>[];
  parents?: { id: Id; parent: Id | null }[];
  /** How many events were dropped, or `null` if that is not known. */
  missed?: number | null;
}

/** An event of a stream, or a message of a socket. */
export interface Message {
  type: string;
  /** What to resume from, if the transport can. */
  id?: string;
  body: unknown;
}

const MOVE = 8;

export function encodeMove({ x, y, z, facing, seq }: Move & { seq: number }): ArrayBuffer {
  const numbers = [x, y, z, facing].filter((number) => number !== undefined);
  const view = new DataView(new ArrayBuffer(6 + 4 * numbers.length));
  view.setUint8(0, MOVE);
  view.setUint8(1, (z === undefined ? 0 : 1) | (facing === undefined ? 0 : 2) | 4);
  numbers.forEach((number, index) => view.setFloat32(2 + 4 * index, number, true));
  view.setUint32(2 + 4 * numbers.length, seq, true);
  return view.buffer;
}
