import { allocateStruct, readField } from "./fields.js";
import {
  AOI_STATUS,
  AoiCell,
  AoiEntity,
  AoiExplanation,
  AoiList,
  AoiTick,
  AoiUpdates,
  AoiCellWindow,
} from "./layouts.js";
import { AoiError, memory, readText, wasm, withMemory } from "./module.js";
import {
  readEvents,
  readExplanation,
  readList,
  readNeighbour,
  readSeen,
  readStats,
  readUpdates,
} from "./results.js";
import { readEntity, readWindow, refuseOthers, writeConfig, writeEntity, writeWindow } from "./structs.js";
import type {
  CellWindow,
  Config,
  Diff,
  Entity,
  Explanation,
  FullSeen,
  Neighbour,
  Point,
  Rect,
  TickStats,
  Updates,
  Walls,
  WatchEvent,
} from "./types.js";
import { i32, id, invalid, number, readIds, u32, writeBytes, writeFloats, writeIds } from "./values.js";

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
    if (!world.ids().every(Number.isSafeInteger)) {
      world.free();
      invalid("the snapshot has an id of 2^53 or more, which JavaScript would round");
    }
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

  /** The ids of all entities as staged, ascending. */
  ids(): number[] {
    return readIds(...this.#array("ids"));
  }

  /** The same for those that name `parent` as their parent. */
  children(parent: number): number[] {
    return readIds(...this.#array("children", id("parent", parent)));
  }

  /** Moves one entity. It keeps its `z`, whatever the point has. */
  moveTo(entity: number, { x, y }: Point): void {
    this.move([entity], [x, y]);
  }

  /** Moves one entity, in height too. */
  moveTo3d(entity: number, { x, y, z }: Point & { z: number }): void {
    this.move3d([entity], [x, y, z]);
  }

  /** Turns one entity to face so many degrees. */
  turnTo(entity: number, degrees: number): void {
    this.turn([entity], [degrees]);
  }

  /** Moves many at once, which is the fast way. `xy` has an x and a y for each id. */
  move(ids: ArrayLike<number>, xy: ArrayLike<number>): void {
    this.#callWithFloats("move", ids, "xy", xy, 2);
  }

  /** Moves many at once, in height too. `xyz` has an x, a y and a z for each id. */
  move3d(ids: ArrayLike<number>, xyz: ArrayLike<number>): void {
    this.#callWithFloats("move_3d", ids, "xyz", xyz, 3);
  }

  /** Turns many at once, each to face so many degrees. */
  turn(ids: ArrayLike<number>, degrees: ArrayLike<number>): void {
    this.#callWithFloats("turn", ids, "degrees", degrees, 1);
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

  /** Who had the point in view on any of `layers`, and so should be told of an explosion there. */
  pointWatchers({ x, y, z = 0 }: Point & { z?: number }, layers = 1): FullSeen[] {
    return this.#list(
      "point_watchers",
      number("x", x),
      number("y", y),
      number("z", z),
      u32("layers", layers),
    );
  }

  /** The visible entities whose changes `observer` is due at the last tick. One that moved into view is here too. */
  due(observer: number): FullSeen[] {
    return this.#list("due", id("observer", observer));
  }

  /** What `due` gives, for all observers at once and in no promised order. It is the fast way. */
  updates(): Updates {
    return withMemory((allocate) => {
      const at = allocateStruct(allocate, AoiUpdates);
      this.#call("updates", at);
      return readUpdates(at);
    });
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

  /** The cells that a `cells` view with this `range` covers from the point, grown by `band`. */
  cellWindow({ x, y }: Point, range: number, band = 0): CellWindow {
    return withMemory((allocate) => {
      const at = allocate(AoiCellWindow.bytes);
      this.#call(
        "cell_window",
        number("x", x),
        number("y", y),
        number("range", range),
        number("band", band),
        at,
      );
      return readWindow(at);
    });
  }

  /** The cells of `window` that `without` lacks, row by row. More than 2^22 are refused. */
  cells(window: CellWindow, without?: CellWindow): Point[] {
    const [first, length] = withMemory((allocate) =>
      this.#array("cells", writeWindow(allocate, window), without ? writeWindow(allocate, without) : 0),
    );
    const data = memory();
    return Array.from({ length }, (_, index) => {
      const at = first + AoiCell.bytes * index;
      return { x: readField(data, AoiCell, at, "x"), y: readField(data, AoiCell, at, "y") };
    });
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
    const [first, length] = this.#array("snapshot");
    return new Uint8Array(wasm().memory.buffer, first, length).slice();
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

  #callWithFloats(
    name: string,
    ids: ArrayLike<number>,
    label: string,
    values: ArrayLike<number>,
    each: number,
  ): void {
    withMemory((allocate) =>
      this.#call(
        name,
        writeIds(allocate, "ids", ids),
        writeFloats(allocate, label, values, each * ids.length),
        ids.length,
      ),
    );
  }

  /** The address and the count that a call gives through its last two arguments. */
  #array(name: string, ...args: (number | bigint)[]): [first: number, count: number] {
    return withMemory((allocate) => {
      const at = allocate(8);
      this.#call(name, ...args, at, at + 4);
      return [memory().getUint32(at, true), memory().getUint32(at + 4, true)];
    });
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
