// What a client holds. A message names only what changed, and a pool's hooks are given whole entities.

import type { Change, Replica, Update } from "./messages.js";
import { merge } from "./patch.js";
import type { ViewPool } from "./pool.js";
import type { Seen } from "./types.js";

/** What a move does not name. */
const FIELDS = ["data", "private", "parent"] as const;
type Field = (typeof FIELDS)[number];

/** `null` takes the field away. */
function withField<Id, D>(entity: Replica<Id, D>, name: Field, value: unknown): Replica<Id, D> {
  const replica = { ...entity, [name]: value };
  if (value == null) Reflect.deleteProperty(replica, name);
  return replica;
}

function withChange<Id, D, Name extends Field>(
  entity: Replica<Id, D>,
  name: Name,
  change: Change<Id, Name>,
): Replica<Id, D> {
  return withField(entity, name, "patch" in change ? merge(entity[name], change.patch) : change[name]);
}

function movedTo<Id, D>(place: Seen<Id>, before: Replica<Id, D> | undefined): Replica<Id, D> {
  const replica = { ...place };
  for (const name of FIELDS) if (before?.[name] !== undefined) Reflect.set(replica, name, before[name]);
  return replica;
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

  reset(snapshot: Partial<Update<Id, D, unknown>>): void {
    const { entities = [], observer } = snapshot;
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
    for (const it of snapshot.private ?? [])
      this.#change(it.id, (entity) => withChange(entity, "private", it));
    this.pool.reset(Array.from(this.entities.values()));
  }

  apply(diff: Update<Id, D, unknown>): void {
    const { leave = [], enter = [], moved = [], changed = [], parents = [], observer } = diff;
    refuseRoundedIds(enter);
    const updated = new Map<Id, Replica<Id, D>>();
    const change = (id: Id, edit: (entity: Replica<Id, D>) => Replica<Id, D>): void => {
      const edited = this.#change(id, edit);
      if (edited) updated.set(id, edited);
    };

    // A child is detached first, so that parking its former parent does not take it along.
    for (const { id } of parents) change(id, (entity) => withField(entity, "parent", null));
    this.pool.apply({ moved: Array.from(updated.values()) });
    updated.clear();

    for (const id of leave) this.entities.delete(id);
    for (const entity of enter) this.entities.set(entity.id, entity);
    this.observer = observer && movedTo(observer, this.observer);
    for (const place of moved) change(place.id, (entity) => movedTo(place, entity));
    for (const it of changed) change(it.id, (entity) => withChange(entity, "data", it));
    for (const it of diff.private ?? []) change(it.id, (entity) => withChange(entity, "private", it));
    for (const { id, parent } of parents)
      if (parent !== null) change(id, (entity) => withField(entity, "parent", parent));
    // One that enters does so with its `private`.
    const entering = enter.map((entity) => updated.get(entity.id) ?? entity);
    for (const { id } of enter) updated.delete(id);
    this.pool.apply({ ...diff, enter: entering, moved: Array.from(updated.values()) });
  }

  /** Gives the entity as edited, unless it is the observer. */
  #change(id: Id, edit: (entity: Replica<Id, D>) => Replica<Id, D>): Replica<Id, D> | undefined {
    const entity = this.entities.get(id);
    if (entity) return this.entities.set(id, edit(entity)).get(id);
    if (id === this.observer?.id) this.observer = edit(this.observer);
  }
}
