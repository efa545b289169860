// Finds which of a game's objects have moved, by reading them all. It runs for every entity at every
// tick, so it keeps to typed arrays.

import type { Point } from "./types.js";

/** Where an object stands. A `z` or `facing` that is left out is 0. */
export interface Place extends Point {
  z?: number;
  facing?: number;
}

/** The arguments of `World.move3d` and `World.turn`. Those that turned are among `ids` too. */
interface Changes {
  ids: Float64Array;
  xyz: Float32Array;
  turned: number[];
  facings: number[];
}

export class Places<T> {
  readonly #place: (object: T) => Place;
  readonly #slots = new Map<number, number>();
  /** By slot. */
  readonly #ids: number[] = [];
  readonly #objects: T[] = [];
  /** An x, a y, a z and a facing for each slot. NaN differs from everything, so it means unknown. */
  #last = new Float32Array(0);
  #now = new Float32Array(0);
  #moved = { ids: new Float64Array(0), xyz: new Float32Array(0) };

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
      this.#moved = { ids: new Float64Array(room), xyz: new Float32Array(3 * room) };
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
    const [now, last, all] = [this.#now, this.#last, this.#ids];
    const { ids, xyz } = this.#moved;
    const [turned, facings]: number[][] = [[], []];
    let count = 0;
    for (let slot = 0, at = 0; slot < all.length; slot++, at += 4) {
      const hasTurned = now[at + 3] !== last[at + 3];
      if (now[at] === last[at] && now[at + 1] === last[at + 1] && now[at + 2] === last[at + 2] && !hasTurned)
        continue;
      if (except.size > 0 && except.has(all[slot])) continue;
      xyz[3 * count] = now[at];
      xyz[3 * count + 1] = now[at + 1];
      xyz[3 * count + 2] = now[at + 2];
      ids[count++] = all[slot];
      if (hasTurned) {
        turned.push(all[slot]);
        facings.push(now[at + 3]);
      }
    }
    [this.#last, this.#now] = [now, last];
    return { ids: ids.subarray(0, count), xyz: xyz.subarray(0, 3 * count), turned, facings };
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
