// The compact form of a player's socket. docs/protocol.md gives the layout.

import type { Change, Message, Replica, Update } from "./messages.js";

type Id = number | string;

const SNAPSHOT = 9;
const FIRST_DIFF = 10;
const DIFF = 11;
const STEP_ORDER = 4;
/** The observer's number. */
const OWN = 0;

/** What the last messages said of one entity. Coordinates are in steps of the precision. */
class Row {
  readonly place = [0, 0, 0];
  readonly step = [0, 0, 0];
  facing = 0;
  tag = 0;
  constructor(readonly id: Id) {}
}

const scratch = new DataView(new ArrayBuffer(4));

function floatOf(bits: number): number {
  scratch.setUint32(0, bits);
  return scratch.getFloat32(0);
}

/** 0, 1, 2, 3, … become 0, -1, 1, -2, … */
const signed = (number: number): number => (number % 2 ? -(number + 1) / 2 : number / 2);

/** Its numbers can pass 32 bits, so it multiplies where it would shift. Reading past the end throws. */
class Reader {
  readonly #view: DataView;
  /** In bits. */
  #at = 0;

  constructor(buffer: ArrayBuffer) {
    this.#view = new DataView(buffer);
  }

  bit(): number {
    return (this.#view.getUint8(this.#at >>> 3) >> (7 - (this.#at++ & 7))) & 1;
  }

  bits(count: number, high = 0): number {
    while (count-- > 0) high = 2 * high + this.bit();
    return high;
  }

  golomb(order: number): number {
    let digits = order;
    while (!this.bit()) digits++;
    return this.bits(digits, 1) - (1 << order);
  }

  /** Passes over whole bytes, and gives where they start. */
  skip(bytes: number): number {
    const start = Math.ceil(this.#at / 8);
    this.#at = 8 * (start + bytes);
    return start;
  }

  u8 = (): number => this.#view.getUint8(this.skip(1));
  u32 = (): number => this.#view.getUint32(this.skip(4), true);
  f64 = (): number => this.#view.getFloat64(this.skip(8), true);

  varint(): number {
    for (let sum = 0, worth = 1; ; worth *= 128) {
      const byte = this.u8();
      sum += (byte & 127) * worth;
      if (byte < 128) return sum;
    }
  }

  /** WeChat has no `TextDecoder`. A call takes only so many arguments, so the bytes go in pieces. */
  text(length = this.varint()): string {
    const bytes = new Uint8Array(this.#view.buffer, this.skip(length), length);
    let text = "";
    for (let at = 0; at < length; at += 8192)
      text += Reflect.apply(String.fromCharCode, undefined, bytes.subarray(at, at + 8192));
    return decodeURIComponent(escape(text));
  }

  json = <T>(): T => JSON.parse(this.text());

  /** A list is there only if its flag is set. */
  list<T>(flag: number, item: () => T): T[] {
    const items: T[] = [];
    for (let count = flag ? this.varint() : 0; count > 0; count--) items.push(item());
    return items;
  }
}

/** Reads the binary messages of one connection, in their order. */
export class Decoder {
  readonly #table = new Map<number, Row>();
  #hasTextIds = false;
  #epoch = 0;
  #precision = 0;
  #tick = 0;
  #seq?: number;

  decode(buffer: ArrayBuffer): Message {
    const from = new Reader(buffer);
    const kind = from.u8();
    const flags = from.u8();
    if (kind === SNAPSHOT || kind === FIRST_DIFF) this.#startTable(from);
    else if (kind !== DIFF) throw new Error(`a binary message starts with ${kind}`);
    const tick = (this.#tick += from.varint());
    if (flags & 1) this.#seq = (this.#seq ?? 0) + signed(from.varint());

    const leaves = from.list(flags & 2, () => this.#reference(from));
    for (const { number } of leaves) this.#table.delete(number);
    const newcomers = new Map<number, Partial<Replica<Id>>>();
    from.list(flags & 4, () => this.#readArrival(from, newcomers));
    const moved = this.#readMoves(from).filter((number) => number !== OWN && !newcomers.has(number));
    const enter = Array.from(newcomers, ([number, fields]) => Object.assign(this.#entry(number), fields));
    const changed: Change<Id, "data">[] = [];
    const secrets: Change<Id, "private">[] = [];
    from.list(flags & 8, () => {
      const { id, flag } = this.#reference(from);
      const head = from.varint();
      const value = head > 1 ? JSON.parse(from.text(Math.floor(head / 2))) : null;
      if (flag) secrets.push(head % 2 ? { id, patch: value } : { id, private: value });
      else changed.push(head % 2 ? { id, patch: value } : { id, data: value });
    });
    const events = from.list(flags & 16, from.json<{ data: unknown }>);
    type Notes = Pick<Update<Id, unknown, unknown>, "parents" | "missed"> & { own_parent?: Id };
    const { parents, missed, own_parent } = flags & 32 ? from.json<Notes>() : ({} as Notes);

    const observer = flags & 64 ? undefined : this.#entry(OWN);
    if (observer && this.#seq !== undefined) observer.seq = this.#seq;
    const id = `${tick}@${this.#epoch}${flags & 128 ? ".partial" : ""}`;
    const body: Update<Id, unknown, unknown> = { tick, observer, private: secrets, events, missed };
    if (kind === SNAPSHOT) {
      if (observer && own_parent !== undefined) observer.parent = own_parent;
      if (observer && changed.length) observer.data = changed[0].data;
      return { type: "snapshot", id, body: { ...body, entities: enter } };
    }
    const leave = leaves.map((it) => it.id);
    const gone = leaves.filter((it) => it.flag).map((it) => it.id);
    const places = moved.map((number) => this.#entry(number));
    return { type: "diff", id, body: { ...body, leave, gone, enter, moved: places, changed, parents } };
  }

  #startTable(from: Reader): void {
    this.#hasTextIds = from.u8() !== 0;
    this.#epoch = from.u32();
    this.#precision = from.f64();
    this.#tick = 0;
    this.#seq = undefined;
    this.#table.clear();
    this.#table.set(OWN, new Row(this.#id(from)));
  }

  #id(from: Reader): Id {
    return this.#hasTextIds ? from.text() : from.varint();
  }

  #row(number: number): Row {
    const row = this.#table.get(number);
    if (!row) throw new Error(`a message names the number ${number}, which no entity has`);
    return row;
  }

  /** The number is -1 for an entity that has none. */
  #reference(from: Reader): { id: Id; number: number; flag: boolean } {
    const head = from.varint();
    const number = Math.floor(head / 2) - 1;
    return { id: number < 0 ? this.#id(from) : this.#row(number).id, number, flag: head % 2 === 1 };
  }

  #readArrival(from: Reader, newcomers: Map<number, Partial<Replica<Id>>>): void {
    const number = from.varint();
    this.#table.set(number, new Row(this.#id(from)));
    const flags = from.u8();
    const fields: Partial<Replica<Id>> = {};
    if (flags & 1) fields.data = from.json();
    if (flags & 2) fields.parent = this.#id(from);
    if (!(flags & 4)) newcomers.set(number, fields);
  }

  /** Gives the numbers of those that moved. */
  #readMoves(from: Reader): number[] {
    let number = -1;
    return from.list(1, () => {
      const row = this.#row((number += from.golomb(0) + 1));
      const hasTurned = from.bit();
      const read = (axis: number): void => {
        row.step[axis] = hasTurned
          ? signed(from.golomb(STEP_ORDER))
          : row.step[axis] + signed(from.golomb(0));
        row.place[axis] += row.step[axis];
      };
      read(0);
      read(1);
      if (from.bit()) {
        read(2);
        if (from.bit()) row.facing = floatOf(from.bits(32));
        if (from.bit()) row.tag = from.golomb(0);
      } else row.step[2] = 0;
      return number;
    });
  }

  #entry(number: number): Replica<Id> {
    const { id, place, facing, tag } = this.#row(number);
    const precision = number === OWN ? 0 : this.#precision;
    const [x, y, z] = place.map((it) => (precision ? it * precision : Math.sign(it) * floatOf(Math.abs(it))));
    const entry: Replica<Id> = { id, x, y };
    if (z) entry.z = z;
    if (facing) entry.facing = facing;
    if (tag) entry.tag = tag;
    return entry;
  }
}
