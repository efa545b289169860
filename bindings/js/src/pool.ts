import type { Seen } from "./types.js";

/** How a pool makes, shows and hides objects: sprites, or the nodes of Cocos Creator. `E` may add fields of your own. */
export interface PoolHooks<T, Id = number, E extends Seen<Id> = Seen<Id>> {
  /** An object for entities with this tag, or nothing if there is none to be had. */
  make(tag: number): T | null | undefined;
  /** Shows a new or reused object as `entity`. */
  activate(object: T, entity: E): void;
  /** Hides an object until it is reused. */
  park(object: T): void;
  /** Comes before `park` if the entity was removed from the world, rather than lost from sight. */
  gone?(object: T): void;
  /** Follows a change of an entity that is shown. */
  update?(object: T, entity: E): void;
}

/** Objects that are each active for one entity, or parked for reuse by the same tag. */
export class ViewPool<T, Id = number, E extends Seen<Id> = Seen<Id>> {
  readonly #hooks: PoolHooks<T, Id, E>;
  readonly #active = new Map<Id, { object: T; tag: number }>();
  readonly #parked = new Map<number, T[]>();

  constructor(hooks: PoolHooks<T, Id, E>) {
    this.#hooks = hooks;
  }

  /** A second enter gives the object that is active already. If `make` gives none, the entity goes without. */
  enter(entity: E): T | undefined {
    if (this.#active.has(entity.id)) return this.get(entity.id);
    const tag = entity.tag ?? 0;
    const object = this.#parked.get(tag)?.pop() ?? this.#hooks.make(tag);
    if (object == null) return undefined;
    this.#active.set(entity.id, { object, tag });
    this.#hooks.activate(object, entity);
    return object;
  }

  /** Parks the entity's object, and returns whether it had one. */
  leave(id: Id): boolean {
    const held = this.#active.get(id);
    if (!held) return false;
    this.#active.delete(id);
    const spares = this.#parked.get(held.tag) ?? [];
    this.#parked.set(held.tag, spares);
    spares.push(held.object);
    this.#hooks.park(held.object);
    return true;
  }

  /** Applies a diff of a `World` or of a stream. The leaves go first, so that the enters can reuse their objects. */
  apply(diff: {
    leave?: readonly Id[];
    gone?: readonly Id[];
    enter?: readonly E[];
    moved?: readonly E[];
  }): void {
    for (const id of diff.gone ?? []) {
      const held = this.#active.get(id);
      if (held) this.#hooks.gone?.(held.object);
    }
    for (const id of diff.leave ?? []) this.leave(id);
    for (const entity of diff.enter ?? []) this.enter(entity);
    for (const entity of diff.moved ?? []) {
      const held = this.#active.get(entity.id);
      if (held?.tag === (entity.tag ?? 0)) this.#hooks.update?.(held.object, entity);
      else this.apply({ leave: [entity.id], enter: [entity] });
    }
  }

  /** Makes the pool hold exactly `entities`. Those that it holds already keep their objects. */
  reset(entities: readonly E[]): void {
    const wanted = new Set(entities.map((entity) => entity.id));
    const unwanted = this.ids().filter((id) => !wanted.has(id));
    // The newest go first, since a child entered after its parent.
    this.apply({ leave: unwanted.reverse(), moved: entities });
  }

  /** The object that is active for `id`. */
  get(id: Id): T | undefined {
    return this.#active.get(id)?.object;
  }

  /** The active objects, each with its entity's id. */
  active(): [Id, T][] {
    return Array.from(this.#active, ([id, { object }]) => [id, object]);
  }

  /** The entities that have an active object. */
  ids(): Id[] {
    return Array.from(this.#active.keys());
  }
}
