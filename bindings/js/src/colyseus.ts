// Keeps each Colyseus client's StateView in step with a world. The world decides who sees whom.

import type { Schema, StateView } from "@colyseus/schema";

import { Ids } from "./ids.js";
import { AoiError } from "./module.js";
import { Places, type Place } from "./places.js";
import { buildOf, hide, isSchema, keepDeletion, requireVersion } from "./schema.js";
import type { Config, Diff, Entity } from "./types.js";
import { World } from "./world.js";

export type { Place };

/** All of an entity that its place does not give. */
export type EntityFields = Omit<Entity, "id" | keyof Place>;

/** The world's settings, and how to read the room's objects. */
export interface InterestOptions<T> extends Config {
  /** By default an object's own `x`, `y`, `z` and `facing`. */
  place?(object: T): Place;
  /** Is told of a bad place or field, or of an unknown object. By default it logs. */
  onError?(error: Error, object: T): void;
}

/** What is used of a Colyseus `Client`. */
export interface Viewer {
  view?: StateView;
}

interface Entry<T> {
  id: number;
  object: T;
  /** The object, until it is removed. A plain one, such as a camera, is never sent. */
  sent?: T & Schema;
  /** Until the world has accepted them. */
  fields?: EntityFields;
  /** Those that show what it sees. Colyseus hands a view on to the client that reconnects. */
  views: StateView[];
}

/** One room's area of interest. It reports bad input, since a throw from a timer would end the server. */
export class Interest<T extends object = Place> {
  /** For rules, walls and queries, by `id`. Leave inserting, moving, removing and ticking to this class. */
  readonly world: World;
  readonly #place: (object: T) => Place;
  readonly #onError: (error: Error, object: T) => void;
  readonly #entries = new Map<T, Entry<T>>();
  /** This keeps a removed one for as long as the last diffs name it. */
  readonly #byId = new Ids<Entry<T>>();
  readonly #observers = new WeakMap<StateView, Entry<T>>();
  /** The ids removed since the last tick, and in the tick before. */
  #removed: number[] = [];
  #expired: number[] = [];
  /** What must be done before the next patch, for the items that were removed from arrays. */
  #repairs: (() => void)[] = [];
  #build = buildOf(undefined);
  readonly #places: Places<T>;
  /** By id, why each was refused. These are staged one by one, until they are accepted. */
  readonly #refused = new Map<number, string>();

  constructor({ place, onError, ...config }: InterestOptions<T> = {}) {
    requireVersion();
    this.world = new World(config);
    this.#place = place ?? ((object) => object as Place);
    this.#places = new Places(this.#place);
    this.#onError = onError ?? ((error) => console.error("aoi-engine:", error));
  }

  /** Follows an object of the state, or replaces its fields. Gives its id in the world. */
  add(object: T, fields: EntityFields = {}): number {
    const entry = this.#entries.get(object) ?? this.#newEntry(object);
    entry.fields = fields;
    this.#stage(entry);
    return entry.id;
  }

  /** Takes an object out of the world and out of every view. Do it before the object is pooled or reused. */
  remove(object: T): void {
    const entry = this.#entry(object);
    if (!entry) return;
    // At once, since a view finds the object by its place in the state, which reuse would change.
    const [own, others] = [entry.views, this.world.watchers(entry.id).flatMap(({ id }) => this.#views(id))];
    for (const view of own) this.unwatch({ view });
    for (const view of others) this.#hide(view, entry.id);
    if (entry.sent) this.#repairs.push(keepDeletion(entry.sent, own.concat(others)));
    if (this.world.get(entry.id)) this.world.remove(entry.id);
    entry.sent = undefined;
    this.#entries.delete(object);
    this.#places.remove(entry.id);
    this.#refused.delete(entry.id);
    this.#removed.push(entry.id);
  }

  /** From now on the client gets `observer`, and all that it sees, instead of any earlier observer's. */
  watch(client: Viewer, observer: T): void {
    const entry = this.#entry(observer);
    if (!entry) return;
    this.unwatch(client);
    const view = (client.view ??= new this.#build.StateView());
    this.#observers.set(view, entry);
    entry.views.push(view);
    for (const id of this.#held(entry)) this.#show(view, id);
  }

  /** Takes back what `watch` gave. Removing the observer does that too. */
  unwatch({ view }: Viewer): void {
    const entry = view && this.#observers.get(view);
    if (!entry) return;
    this.#observers.delete(view);
    entry.views = entry.views.filter((other) => other !== view);
    for (const id of this.#held(entry)) this.#hide(view, id);
  }

  /** An object's id in the world, if it was added. */
  id(object: T): number | undefined {
    return this.#entries.get(object)?.id;
  }

  /** The object that has this id. */
  object(id: number): T | undefined {
    return this.#byId.get(id)?.object;
  }

  /** Reads every place, ticks the world, and changes the views. Call it from `onBeforePatch`. */
  tick(): Diff[] {
    for (const id of this.#expired) this.#byId.delete(id);
    [this.#expired, this.#removed] = [this.#removed, []];
    for (const repair of this.#repairs.splice(0)) repair();
    this.#stageMoves();
    const diffs = this.world.tick();
    for (const { observer, leave, enter } of diffs) {
      for (const view of this.#views(observer)) {
        for (const id of leave) this.#hide(view, id);
        for (const { id } of enter) this.#show(view, id);
      }
    }
    return diffs;
  }

  #newEntry(object: T): Entry<T> {
    const sent = isSchema(object) ? object : undefined;
    if (sent) this.#build = buildOf(sent);
    const entry = this.#byId.add((id) => ({ id, object, sent, views: [] }));
    this.#places.add(entry.id, object);
    this.#entries.set(object, entry);
    return entry;
  }

  #entry(object: T): Entry<T> | undefined {
    const entry = this.#entries.get(object);
    if (!entry)
      this.#onError(new AoiError("unknown_entity", "that object was not added, or was removed"), object);
    return entry;
  }

  /** The slow way, for one entity. */
  #stage(entry: Entry<T>): void {
    const { id, object, fields } = entry;
    this.#places.forget(id);
    try {
      const { x, y, z = 0, facing = 0 } = this.#place(object);
      if (fields) this.world.insert({ ...fields, id, x, y, z, facing });
      else this.world.update(id, { x, y, z, facing });
      entry.fields = undefined;
      this.#refused.delete(id);
    } catch (error) {
      const isKnown = this.#refused.get(id) === String(error);
      this.#refused.set(id, String(error));
      if (!isKnown) this.#onError(error as Error, object);
    }
  }

  #stageMoves(): void {
    const stage = (id: number): void => this.#stage(this.#byId.get(id) as Entry<T>);
    for (const id of this.#refused.keys()) stage(id);
    const { ids, xy, turned, facings, xyz } = this.#places.changes(this.#refused);
    try {
      this.world.move3d(turned, new Float32Array(xyz));
      this.world.move(ids, xy);
      this.world.turn(turned, new Float32Array(facings));
    } catch {
      // One bad value refuses a whole batch, and must not hold the others up.
      ids.forEach(stage);
    }
  }

  #views(observer: number): readonly StateView[] {
    return this.#byId.get(observer)?.views ?? [];
  }

  /** The ids that a client of this observer has. */
  #held({ id }: Entry<T>): number[] {
    return [id, ...this.world.visible(id).map((seen) => seen.id)];
  }

  #show(view: StateView, id: number): void {
    const object = this.#byId.get(id)?.sent;
    if (!object) return;
    try {
      view.add(object);
    } catch (error) {
      this.#onError(error as Error, object);
    }
  }

  #hide(view: StateView, id: number): void {
    const object = this.#byId.get(id)?.sent;
    if (object) hide(view, object);
  }
}
