import { allocateStruct } from "./fields.js";
import { AOI_STATUS, AoiEntity, AoiExplanation, AoiList, AoiTick } from "./layouts.js";
import { AoiError, memory, readText, wasm, withMemory } from "./module.js";
import { readEvents, readExplanation, readList, readNeighbour, readSeen, readStats } from "./results.js";
import { readEntity, refuseOthers, writeConfig, writeEntity } from "./structs.js";
import type {
  Config,
  Diff,
  Entity,
  Explanation,
  FullSeen,
  Neighbour,
  Point,
  Rect,
  TickStats,
  Walls,
  WatchEvent,
} from "./types.js";
import { i32, id, invalid, number, u32, writeBytes, writeFloats, writeIds } from "./values.js";

/** Frees the worlds that were dropped without `free`. Mini-game platforms have no such registry. */
const orphans = globalThis.FinalizationRegistry
  ? new FinalizationRegistry<number>((handle) => wasm().aoi_world_free(handle))
  : undefined;

/** One map, room or instance. Changes are staged, and `tick` commits them. A call that throws changes nothing. */
export class World {
  #stats: TickStats = { tick: 0, entities: 0, enters: 0, leaves: 0, early_leaves: 0, deferred_enters: 0 };
  #watchEvents: WatchEvent[] = [];
  #handle = wasm().aoi_world_new();

  constructor(config: Config = {}) {
    orphans?.register(this, this.#handle, this);
    withMemory((allocate) => this.#call("configure", writeConfig(allocate, config)));
  }

  /** The world that `snapshot` was taken of, here or in Rust or C. */
  static restore(snapshot: Uint8Array): World {
    const world = new World();
    withMemory((allocate) => world.#call("restore", writeBytes(allocate, snapshot), snapshot.length));
    return world;
  }

  /** What the last call of `tick` did. */
  get stats(): Readonly<TickStats> {
    return this.#stats;
  }

  /** Those with `watch_events` that gained their first watcher at the last tick, or lost their last. A removed one is not among them. */
  get watchEvents(): readonly WatchEvent[] {
    return this.#watchEvents;
  }

  /** Gives its memory back now, rather than at garbage collection. */
  free(): void {
    orphans?.unregister(this);
    wasm().aoi_world_free(this.#handle);
    this.#handle = 0;
  }

  /** Adds entities, or replaces all fields of those that exist. */
  insert(entities: Entity | readonly Entity[]): void {
    const batch = [entities].flat();
    withMemory((allocate) => {
      const at = allocate(AoiEntity.bytes * batch.length);
      batch.forEach((entity, index) => writeEntity(allocate, at + AoiEntity.bytes * index, entity));
      this.#call("insert", at, batch.length);
    });
  }

  /** Changes only the fields that are named. */
  update(entity: number, change: Partial<Omit<Entity, "id">>): void {
    this.insert({ ...this.#read(entity), ...change, id: entity });
  }

  /** The entity as staged. Fields at their defaults are left out. */
  get(entity: number): Entity | undefined {
    try {
      return this.#read(entity);
    } catch (error) {
      if (error instanceof AoiError && error.code === "unknown_entity") return undefined;
      throw error;
    }
  }

  /** Moves one entity. */
  moveTo(entity: number, { x, y }: Point): void {
    this.move([entity], [x, y]);
  }

  /** Turns one entity to face so many degrees. */
  turnTo(entity: number, degrees: number): void {
    this.turn([entity], [degrees]);
  }

  /** Moves many at once, which is the fast way. `xy` has an x and a y for each id. */
  move(ids: ArrayLike<number>, xy: ArrayLike<number>): void {
    withMemory((allocate) =>
      this.#call(
        "move",
        writeIds(allocate, "ids", ids),
        writeFloats(allocate, "xy", xy, 2 * ids.length),
        ids.length,
      ),
    );
  }

  /** Turns many at once, each to face so many degrees. */
  turn(ids: ArrayLike<number>, degrees: ArrayLike<number>): void {
    withMemory((allocate) =>
      this.#call(
        "turn",
        writeIds(allocate, "ids", ids),
        writeFloats(allocate, "degrees", degrees, ids.length),
        ids.length,
      ),
    );
  }

  /** Marks entities as changed, so that their watchers are `due` an update. */
  touch(ids: number | ArrayLike<number>): void {
    this.#callWithIds("touch", ids);
  }

  /** Removes entities. Adding an id again makes a new entity. */
  remove(ids: number | ArrayLike<number>): void {
    this.#callWithIds("remove", ids);
  }

  /** Replaces all walls. */
  setWalls({ rows, tile = 1, x = 0, y = 0, ...rest }: Walls): void {
    refuseOthers("", rest);
    const columns = rows[0]?.length ?? 0;
    const odd = rows.findIndex((row) => row.length !== columns || /[^@OT.GSW]/.test(row));
    if (odd >= 0)
      invalid(`\`rows[${odd}]\` must have ${columns} tiles; @, O and T block, and ., G, S and W are open`);
    const tiles = Uint8Array.from(rows.join(""), (letter) => Number("@OT".includes(letter)));
    withMemory((allocate) =>
      this.#call(
        "set_walls",
        writeBytes(allocate, tiles),
        columns,
        rows.length,
        number("tile", tile),
        number("x", x),
        number("y", y),
      ),
    );
  }

  /** Closes or opens one tile, as a door does. */
  setWall(column: number, row: number, wall: boolean): void {
    this.#call("set_wall", u32("column", column), u32("row", row), wall ? 1 : 0);
  }

  /** Commits all that is staged, and returns a diff for each observer whose visible set changed. */
  tick(): Diff[] {
    return withMemory((allocate) => {
      const at = allocateStruct(allocate, AoiTick);
      this.#call("tick", at);
      const { diffs, watchEvents } = readEvents(at);
      this.#stats = readStats(at);
      this.#watchEvents = watchEvents;
      return diffs;
    });
  }

  /** What `observer` saw at the last tick. Like the other lists, it ascends by id. */
  visible(observer: number): FullSeen[] {
    return this.#list("visible", id("observer", observer));
  }

  /** Who saw `target` at the last tick. */
  watchers(target: number): FullSeen[] {
    return this.#list("watchers", id("target", target));
  }

  /** The visible entities whose changes `observer` is due at the last tick. One that moved into view is here too. */
  due(observer: number): FullSeen[] {
    return this.#list("due", id("observer", observer));
  }

  /** The entities whose centres were in the rect at the last tick. */
  inRect({ x, y, w, h }: Rect): FullSeen[] {
    return this.#list("in_rect", number("x", x), number("y", y), number("w", w), number("h", h));
  }

  /** Those whose centres were within `radius` of the point. */
  inCircle({ x, y }: Point, radius: number): FullSeen[] {
    return this.#list("in_circle", number("x", x), number("y", y), number("radius", radius));
  }

  /** The entities in the window with these two corner cells. */
  inCells(from: Point, to: Point): FullSeen[] {
    return this.#list("in_cells", ...[from.x, from.y, to.x, to.y].map((value) => i32("cell", value)));
  }

  /** Up to `k` entities, the nearest first. */
  nearest({ x, y }: Point, k: number): Neighbour[] {
    return this.#items(readNeighbour, "nearest", number("x", x), number("y", y), u32("k", k));
  }

  /** Whether `observer` saw `target` at the last tick, and the rule that decided. */
  explain(observer: number, target: number): Explanation {
    return withMemory((allocate) => {
      const at = allocateStruct(allocate, AoiExplanation);
      this.#call("explain", id("observer", observer), id("target", target), at);
      return readExplanation(at);
    });
  }

  /** The whole world as bytes, for `World.restore`. */
  snapshot(): Uint8Array {
    return withMemory((allocate) => {
      const at = allocate(8);
      this.#call("snapshot", at, at + 4);
      return new Uint8Array(
        wasm().memory.buffer,
        memory().getUint32(at, true),
        memory().getUint32(at + 4, true),
      ).slice();
    });
  }

  #call(name: string, ...args: (number | bigint)[]): void {
    if (this.#handle === 0) invalid("this world was freed");
    const status = wasm()[`aoi_${name}`](this.#handle, ...args);
    if (status === AOI_STATUS.ok) return;
    const [code] = Object.entries(AOI_STATUS).find(([, value]) => value === status) ?? ["broken"];
    throw new AoiError(code, readText(wasm().aoi_error(this.#handle)));
  }

  #callWithIds(name: string, given: number | ArrayLike<number>): void {
    const ids = typeof given === "number" ? [given] : given;
    withMemory((allocate) => this.#call(name, writeIds(allocate, "ids", ids), ids.length));
  }

  #read(entity: number): Entity {
    return withMemory((allocate) => {
      const at = allocateStruct(allocate, AoiEntity);
      this.#call("get", id("id", entity), at);
      return readEntity(at);
    });
  }

  #list(name: string, ...args: (number | bigint)[]): FullSeen[] {
    return this.#items(readSeen, name, ...args);
  }

  #items<T>(read: (data: DataView, at: number) => T, name: string, ...args: (number | bigint)[]): T[] {
    return withMemory((allocate) => {
      const list = allocate(AoiList.bytes);
      this.#call(name, ...args, list);
      return readList(list, read);
    });
  }
}
