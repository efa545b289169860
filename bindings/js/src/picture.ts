// What a client holds. A message names only what changed, and a pool's hooks are given whole entities.

import type { Replica, Update } from "./messages.js";
import type { ViewPool } from "./pool.js";
import type { Seen } from "./types.js";

/** `null` takes the field away. */
function withField<Id, D, K extends "data" | "parent">(
  entity: Replica<Id, D>,
  name: K,
  value: Replica<Id, D>[K] | null,
): Replica<Id, D> {
  const replica = { ...entity, [name]: value };
  if (value == null) Reflect.deleteProperty(replica, name);
  return replica;
}

/** A move names neither the data nor the parent. */
function movedTo<Id, D>(place: Seen<Id>, before: Replica<Id, D> | undefined): Replica<Id, D> {
  return withField(withField<Id, D, "parent">(place, "parent", before?.parent), "data", before?.data);
}

/** JSON.parse rounds a larger id, and so would take two entities for one. */
function refuseRoundedIds<Id>(entities: readonly Seen<Id>[]): void {
  if (entities.some(({ id }) => typeof id === "number" && !Number.isSafeInteger(id)))
    throw new Error('an id is 2^53 or more, which JavaScript rounds; make the world with "ids":"string"');
}

export class Picture<T, Id, D> {
  readonly entities = new Map<Id, Replica<Id, D>>();
  observer?: Replica<Id, D>;

  constructor(readonly pool: ViewPool<T, Id, Replica<Id, D>>) {}

  reset({ entities = [], observer }: Pick<Update<Id, D, unknown>, "entities" | "observer">): void {
    refuseRoundedIds(entities);
    // As in a diff, a child that stays is detached before its former parent is parked.
    const staying = new Set(entities.map(({ id }) => id));
    const orphans = Array.from(this.entities.values()).filter(
      ({ id, parent }) =>
        parent !== undefined && staying.has(id) && !staying.has(parent) && parent !== observer?.id,
    );
    this.pool.apply({ moved: orphans.map((entity) => withField(entity, "parent", null)) });
    this.entities.clear();
    for (const entity of entities) this.entities.set(entity.id, entity);
    this.observer = observer;
    this.pool.reset(entities);
  }

  apply(diff: Update<Id, D, unknown>): void {
    const { leave = [], enter = [], moved = [], changed = [], parents = [], observer } = diff;
    refuseRoundedIds(enter);
    const updated = new Map<Id, Replica<Id, D>>();
    const change = (id: Id, edit: (entity: Replica<Id, D>) => Replica<Id, D>): void => {
      const entity = this.entities.get(id);
      if (entity) {
        const edited = edit(entity);
        this.entities.set(id, edited);
        updated.set(id, edited);
      } else if (id === this.observer?.id) this.observer = edit(this.observer);
    };

    // A child is detached first, so that parking its former parent does not take it along.
    for (const { id } of parents) change(id, (entity) => withField(entity, "parent", null));
    this.pool.apply({ moved: Array.from(updated.values()) });
    updated.clear();

    for (const id of leave) this.entities.delete(id);
    for (const entity of enter) this.entities.set(entity.id, entity);
    this.observer = observer && movedTo(observer, this.observer);
    for (const place of moved) change(place.id, (entity) => movedTo(place, entity));
    for (const { id, data } of changed) change(id, (entity) => withField(entity, "data", data));
    for (const { id, parent } of parents)
      if (parent !== null) change(id, (entity) => withField(entity, "parent", parent));
    this.pool.apply({ ...diff, moved: Array.from(updated.values()) });
  }
}
