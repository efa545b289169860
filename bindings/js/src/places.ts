// Finds which of a game's objects have moved, by reading them all. It runs for every entity at every
// tick, so it keeps to typed arrays.

import type { Point } from "./types.js";

/** Where an object stands. A `z` or `facing` that is left out is 0. */
export interface Place extends Point {
  z?: number;
  facing?: number;
}

interface Changes {
  /** All that changed, as `World.move` takes them. */
  ids: Float64Array;
  xy: Float32Array;
  /** Those whose `z` or `facing` changed, for `World.move3d` and `World.turn`. */
  turned: number[];
  facings: number[];
  xyz: number[];
}

export class Places<T> {
  readonly #place: (object: T) => Place;
  readonly #slots = new Map<number, number>();
  /** By slot. */
  readonly #ids: number[] = [];
  readonly #objects: T[] = [];
  /** An x, a y, a z and a facing for each slot. NaN is no valid facing, so it means unknown. */
  #last = new Float32Array(0);
  #now = new Float32Array(0);
  #moved = { ids: new Float64Array(0), xy: new Float32Array(0) };

  constructor(place: (object: T) => Place) {
    this.#place = place;
  }

  add(id: number, object: T): void {
    this.#slots.set(id, this.#ids.length);
    this.#ids.push(id);
    this.#objects.push(object);
    if (4 * this.#ids.length > this.#last.length) {
      const [room, last] = [2 * this.#ids.length, this.#last];
      [this.#last, this.#now] = [new Float32Array(4 * room), new Float32Array(4 * room)];
      this.#last.set(last);
      this.#moved = { ids: new Float64Array(room), xy: new Float32Array(2 * room) };
    }
    this.forget(id);
  }

  remove(id: number): void {
    const [slot, end] = [this.#slots.get(id) as number, this.#ids.length - 1];
    this.#slots.set(this.#ids[end], slot).delete(id);
    [this.#ids[slot], this.#objects[slot]] = [this.#ids[end], this.#objects[end]];
    this.#last.copyWithin(4 * slot, 4 * end, 4 * end + 4);
    this.#ids.length = this.#objects.length = end;
  }

  /** It will be among the next changes, wherever it is. */
  forget(id: number): void {
    this.#last[4 * (this.#slots.get(id) as number) + 3] = NaN;
  }

  /** What changed since the last call, but for the ids in `except`. It lasts until the next call. */
  changes(except: ReadonlyMap<number, unknown>): Changes {
    this.#read();
    const [now, all, { ids, xy }] = [this.#now, this.#ids, this.#moved];
    const [bits, before] = [new Int32Array(now.buffer), new Int32Array(this.#last.buffer)];
    const [turned, facings, xyz]: number[][] = [[], [], []];
    const hasExceptions = except.size > 0;
    let count = 0;
    for (let slot = 0, at = 0; slot < all.length; slot++, at += 4) {
      if (hasExceptions && except.has(all[slot])) continue;
      const turn = (bits[at + 2] ^ before[at + 2]) | (bits[at + 3] ^ before[at + 3]);
      if (turn !== 0) {
        turned.push(all[slot]);
        facings.push(now[at + 3]);
        xyz.push(now[at], now[at + 1], now[at + 2]);
      }
      // Each is written, and counted if a bit differs. A branch on that would often be mispredicted.
      const change = (bits[at] ^ before[at]) | (bits[at + 1] ^ before[at + 1]) | turn;
      ids[count] = all[slot];
      xy[2 * count] = now[at];
      xy[2 * count + 1] = now[at + 1];
      count += (change | (0 - change)) >>> 31;
    }
    [this.#last, this.#now] = [now, this.#last];
    return { ids: ids.subarray(0, count), xy: xy.subarray(0, 2 * count), turned, facings, xyz };
  }

  /** A pass with no branch on what it reads, so that the cache misses of many objects overlap. */
  #read(): void {
    const [now, objects, place] = [this.#now, this.#objects, this.#place];
    for (let slot = 0; slot < objects.length; slot++) {
      try {
        const { x, y, z = 0, facing = 0 } = place(objects[slot]);
        now[4 * slot] = x;
        now[4 * slot + 1] = y;
        now[4 * slot + 2] = z;
        now[4 * slot + 3] = facing;
      } catch {
        // The world refuses this, and the caller then meets the error itself.
        now[4 * slot] = NaN;
      }
    }
  }
}
