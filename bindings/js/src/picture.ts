// What a client holds. A message names only what changed, and a pool's hooks are given whole entities.

import type { Replica, Update } from "./messages.js";
import type { ViewPool } from "./pool.js";
import type { Seen } from "./types.js";

function withData<Id, D>(entity: Replica<Id, D>, data: D | null | undefined): Replica<Id, D> {
  const replica = { ...entity };
  if (data == null) delete replica.data;
  else replica.data = data;
  return replica;
}

/** A move names neither the data nor the parent. */
function movedTo<Id, D>(place: Seen<Id>, before: Replica<Id, D> | undefined): Replica<Id, D> {
  return withData(before?.parent === undefined ? place : { parent: before.parent, ...place }, before?.data);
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
    this.entities.clear();
    for (const entity of entities) this.entities.set(entity.id, entity);
    this.observer = observer;
    this.pool.reset(entities);
  }

  apply(diff: Update<Id, D, unknown>): void {
    const { leave = [], enter = [], moved = [], changed = [], observer } = diff;
    refuseRoundedIds(enter);
    for (const id of leave) this.entities.delete(id);
    for (const entity of enter) this.entities.set(entity.id, entity);
    this.observer = observer && movedTo(observer, this.observer);

    const updated = new Map<Id, Replica<Id, D>>();
    for (const entity of moved) updated.set(entity.id, movedTo(entity, this.entities.get(entity.id)));
    for (const { id, data } of changed) {
      const entity = updated.get(id) ?? this.entities.get(id);
      if (entity) updated.set(id, withData(entity, data));
      else if (id === this.observer?.id) this.observer = withData(this.observer, data);
    }
    updated.forEach((entity, id) => this.entities.set(id, entity));
    this.pool.apply({ ...diff, moved: [...updated.values()] });
  }
}
