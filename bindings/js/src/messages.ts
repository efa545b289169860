// What a server sends about one observer, and the binary form of a player's socket.

import type { Seen } from "./types.js";

/** An entity as a client holds it. `D` is the type of your `data`. */
export interface Replica<Id = number, D = unknown> extends Seen<Id> {
  data?: D;
  /** Its parent, if the client holds that or is it. */
  parent?: Id;
}

/** A one-off event: from an entity, or else at a point. `E` is the type of its `data`. */
export interface Emitted<Id = number, E = unknown> {
  from?: Id;
  x?: number;
  y?: number;
  z?: number;
  data: E;
}

/** Why the server refused a message, which then changed nothing. */
export interface Refusal {
  status: number;
  detail: string;
}

/** Where a player goes. `z` and `facing` stay as they are unless given. */
export interface Move {
  x: number;
  y: number;
  z?: number;
  facing?: number;
}

/** A snapshot or a diff. */
export interface Update<Id, D, E> {
  tick: number;
  observer?: Replica<Id, D>;
  entities?: Replica<Id, D>[];
  leave?: Id[];
  gone?: Id[];
  enter?: Replica<Id, D>[];
  moved?: Seen<Id>[];
  changed?: { id: Id; data: D | null }[];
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

const SNAPSHOT = 5;
const DIFF = 6;
const MOVE = 8;
const UNKNOWN_COUNT = 2 ** 32 - 1;

class Reader {
  readonly #view: DataView;
  #at = 0;
  hasTextIds = false;

  constructor(buffer: ArrayBuffer) {
    this.#view = new DataView(buffer);
  }

  /** Passes over `bytes`, and gives where they start. */
  #skip(bytes: number): number {
    return (this.#at += bytes) - bytes;
  }

  u8 = (): number => this.#view.getUint8(this.#skip(1));
  u32 = (): number => this.#view.getUint32(this.#skip(4), true);
  u64 = (): number => this.u32() + this.u32() * 2 ** 32;
  f32 = (): number => this.#view.getFloat32(this.#skip(4), true);
  id = (): number | string => (this.hasTextIds ? this.text() : this.u64());
  json = (): unknown => JSON.parse(this.text());

  text(): string {
    const length = this.u32();
    // An id may begin with what looks like a byte order mark.
    const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
    return decoder.decode(new Uint8Array(this.#view.buffer, this.#skip(length), length));
  }

  list<T>(item: () => T): T[] {
    return Array.from({ length: this.u32() }, item);
  }

  entry = (): Replica<number | string> => {
    const id = this.id();
    const fields = this.u8();
    const entry: Replica<number | string> = { id, x: this.f32(), y: this.f32() };
    if (fields & 1) entry.z = this.f32();
    if (fields & 2) entry.facing = this.f32();
    if (fields & 4) entry.tag = this.u32();
    if (fields & 8) entry.data = this.json();
    if (fields & 16) entry.parent = this.id();
    return entry;
  };
}

export function decode(buffer: ArrayBuffer): Message {
  const from = new Reader(buffer);
  const kind = from.u8();
  if (kind !== SNAPSHOT && kind !== DIFF) throw new Error(`a binary message starts with ${kind}`);
  const flags = from.u8();
  from.hasTextIds = (flags & 1) !== 0;
  const epoch = from.u32();
  const tick = from.u64();
  const observer = flags & 4 ? from.entry() : undefined;
  const leaves = from.list(() => ({ id: from.id(), isGone: from.u8() !== 0 }));
  const enter = from.list(from.entry);
  const diff = {
    tick,
    observer,
    leave: leaves.map(({ id }) => id),
    gone: leaves.filter(({ isGone }) => isGone).map(({ id }) => id),
    enter,
    moved: from.list(from.entry),
    changed: from.list(() => ({ id: from.id(), data: from.json() })),
    events: from.list(from.json),
  };
  const parents = flags & 8 ? from.list(() => ({ id: from.id(), parent: from.u8() ? from.id() : null })) : [];
  const count = flags & 8 ? from.u32() : 0;
  const missed = count === UNKNOWN_COUNT ? null : count || undefined;
  const id = `${tick}@${epoch}${flags & 2 ? ".partial" : ""}`;
  return kind === DIFF
    ? { type: "diff", id, body: { ...diff, parents, missed } }
    : { type: "snapshot", id, body: { tick, observer, entities: enter, events: diff.events, missed } };
}

export function encodeMove({ x, y, z, facing }: Move): ArrayBuffer {
  const numbers = [x, y, ...[z, facing].filter((number) => number !== undefined)];
  const view = new DataView(new ArrayBuffer(2 + 4 * numbers.length));
  view.setUint8(0, MOVE);
  view.setUint8(1, (z === undefined ? 0 : 1) | (facing === undefined ? 0 : 2));
  numbers.forEach((number, index) => view.setFloat32(2 + 4 * index, number, true));
  return view.buffer;
}
