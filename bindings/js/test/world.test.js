import assert from "node:assert/strict";
import { test } from "node:test";

import { diffViewport, distance, init, isVisible, leaves, ViewPool, World } from "../dist/index.js";
import { random, startServer, VIEW } from "./support.js";

await init();

function arena(config) {
  const world = new World(config);
  world.insert([
    { id: 1, x: 0, y: 0, view: VIEW },
    { id: 2, x: 6, y: 8, tag: 7 },
  ]);
  assert.deepEqual(world.tick(), [
    { observer: 1, leave: [], gone: [], enter: [{ id: 2, x: 6, y: 8, z: 0, facing: 0, tag: 7 }] },
  ]);
  return world;
}

// prettier-ignore
const L_SHAPE = { shape: "polygon", points: [[-2, -2], [18, -2], [18, 2], [2, 2], [2, 18], [-2, 18]] };

const ids = (list) => list.map((seen) => seen.id);

test("every field comes back as it was inserted", () => {
  const world = new World();
  const entity = {
    id: 2 ** 53 - 1,
    x: 1,
    y: 2,
    z: 3,
    facing: 90,
    tag: 2 ** 32 - 1,
    layers: 0,
    stealth: 1,
    global: true,
    owner: 0,
    group: 2 ** 40,
    radius: 0.5,
    seen_from: 0,
    seen_within: 0,
    update_every: 65535,
    parent: 2 ** 41,
    priority: -2,
    watch_events: true,
    view: {
      shape: "cone",
      radius: 9,
      angle: 0,
      band: 1,
      band_angle: 5,
      height: 0,
      line_of_sight: true,
      peek: 0,
    },
    rules: {
      sensor: true,
      dwell: 8,
      hide: [7, 2 ** 33],
      show: [9],
      layers: 2,
      detects: 3,
      detects_within: 0,
      group_sight: true,
      diffs: false,
      linger: 4,
      max_enters: 0,
      max_visible: 6,
      max_updates: 7,
      tiers: [{ beyond: 5, every: 2 }],
    },
  };
  world.insert(entity);
  world.update(entity.id, { x: 4, group: null });
  delete entity.group;
  assert.deepEqual(World.restore(world.snapshot()).get(entity.id), { ...entity, x: 4 });
  assert.equal(world.get(5), undefined);
});

test("a bad argument throws and changes nothing", () => {
  const world = arena({ max_entities: 3 });
  const [before, at] = [world.snapshot(), { x: 0, y: 0 }];
  for (const [call, code, message] of [
    [
      () =>
        world.insert([
          { id: 2, ...at },
          { id: 3, x: NaN, y: 0 },
        ]),
      "invalid",
      /item 1: `x` must be/,
    ],
    [
      () =>
        world.insert([
          { id: 3, ...at },
          { id: 4, ...at },
        ]),
      "full",
      /3 entities/,
    ],
    [() => world.insert({ id: 1.5, ...at }), "invalid", /`id` must be a whole number/],
    [() => world.insert({ id: 3, x: "1", y: 0 }), "invalid", /`x` must be a number/],
    [() => world.update(1, { raduis: 1 }), "invalid", /`raduis` is no field/],
    [() => world.update(1, { view: { shape: "circle" } }), "invalid", /`view.radius`/],
    [() => world.update(1, { rules: { layers: -1 } }), "invalid", /`rules.layers`/],
    [() => world.update(1, { view: { shape: "polygon" } }), "invalid", /`view.points` must be a list/],
    [() => world.update(1, { view: { ...L_SHAPE, points: [at, at, at] } }), "invalid", /list of \[x, y\]/],
    [() => world.update(1, { view: { ...L_SHAPE, points: [[0, "1"]] } }), "invalid", /must be a number/],
    [() => world.update(1, { view: { ...L_SHAPE, points: [] } }), "invalid", /`view.points/],
    [() => world.update(1, { view: { ...L_SHAPE, ...VIEW } }), "invalid", /`view.points` does not go/],
    [() => world.update(1, { view: { shape: "sphere", radius: 1, height: 1 } }), "invalid", /`view.height`/],
    [() => world.update(1, { update_every: 0 }), "invalid", /update_every/],
    [() => world.insert([1, 2].map((id) => ({ id, ...at, parent: 3 - id }))), "invalid", /item 1: .*loop/],
    [() => new World({ default_view: L_SHAPE }), "invalid", /`default_view`/],
    [() => world.move([2, 9], [50, 0, 0, 0]), "unknown_entity", /no entity 9/],
    [() => world.move([2], [50]), "invalid", /must have 2 numbers/],
    [() => world.remove({}), "invalid", /`ids.length`/],
    [() => world.setWalls({ rows: ["..", "."] }), "invalid", /rows\[1\]/],
    [() => new World({ cell: { w: 0, h: 1 } }), "invalid", /`cell.w`/],
    [() => World.restore(before.slice(1)), "invalid", /damaged/],
  ]) {
    assert.throws(call, { name: "AoiError", code, message });
  }
  assert.deepEqual(world.snapshot(), before);
  world.free();
  assert.throws(() => world.tick(), /freed/);
});

test("one entity moves and turns without arrays", () => {
  const world = arena();
  world.moveTo(2, { x: 1, y: 2 });
  world.turnTo(2, 90);
  world.tick();
  assert.deepEqual(world.visible(1), [{ id: 2, x: 1, y: 2, z: 0, facing: 90, tag: 7 }]);
});

test("queries, updates and watch events answer as of the last tick", () => {
  const world = arena();
  world.update(2, { watch_events: true });
  world.touch([2]);
  world.tick();
  world.remove([2]);
  assert.deepEqual(world.watchEvents, [{ id: 2, watched: true }]);
  assert.deepEqual([world.visible(1), world.due(1), world.watchers(2)].map(ids), [[2], [2], [1]]);
  const corner = { x: 6, y: 8 };
  const found = [
    world.nearest(corner, 5),
    world.inCircle(corner, 10),
    world.inRect({ ...corner, w: 0, h: 0 }),
    world.inCells(corner, corner),
  ];
  assert.deepEqual(found.map(ids), [[2, 1], [1, 2], [2], []]);
  assert.deepEqual(world.explain(1, 2), {
    visible: true,
    rule: "in_view",
    measured: 10,
    limit: 10,
    reason: "it is inside the view (10 against a limit of 10)",
  });
  assert.deepEqual(world.tick(), [{ observer: 1, leave: [2], gone: [2], enter: [] }]);
});

test("all updates in one call are what each observer is due", () => {
  const world = new World({ default_view: VIEW });
  const next = random(2);
  const rules = [null, { tiers: [{ beyond: 4, every: 3 }] }, { max_updates: 2 }];
  world.insert(Array.from({ length: 90 }, (_, n) => ({ id: n * 2 ** 33, x: 0, y: 0, rules: rules[n % 3] })));
  let pairs = 0;
  for (let tick = 0; tick < 20; tick++) {
    const movers = world.ids().filter(() => next() < 0.3);
    world.move3d(
      movers,
      Array.from({ length: 3 * movers.length }, () => 30 * next()),
    );
    world.tick();
    const { changed, due } = world.updates();
    for (const observer of world.ids()) {
      const targets = Array.from(due.get(observer) ?? [], (index) => changed[index]);
      assert.deepEqual(
        targets.sort((a, b) => a.id - b.id),
        world.due(observer),
      );
      pairs += targets.length;
    }
  }
  assert.ok(pairs > 1000);
});

test("a parent enters before its child, and leaves after it", () => {
  const world = arena();
  world.insert([
    { id: 3, x: 500, y: 0, parent: 9 },
    { id: 9, x: 5, y: 0 },
  ]);
  assert.deepEqual([world.children(9), world.children(3)], [[3], []]);
  assert.deepEqual(ids(world.tick()[0].enter), [9, 3]);
  world.moveTo(9, { x: 50, y: 0 });
  assert.deepEqual(world.tick()[0].leave, [3, 9]);
});

test("a polygon keeps its points through an update and a snapshot, and turns with its observer", () => {
  const world = arena();
  world.update(1, { view: L_SHAPE });
  assert.deepEqual(world.tick()[0].leave, [2]);
  world.update(1, { facing: 53 });
  const copy = World.restore(world.snapshot());
  assert.deepEqual([copy.get(1).view, ids(copy.tick()[0].enter)], [L_SHAPE, [2]]);
});

test("the watchers of a point go by its height and its layers", () => {
  const world = arena();
  world.update(2, { view: { shape: "sphere", radius: 10 }, rules: { layers: 3 } });
  world.tick();
  const at = { x: 6, y: 0 };
  const found = [world.pointWatchers(at), world.pointWatchers({ ...at, z: 7 }), world.pointWatchers(at, 2)];
  assert.deepEqual(found.map(ids), [[1, 2], [1], [2]]);
});

test("only a move in 3D sets z", () => {
  const world = arena();
  world.moveTo3d(2, { x: 1, y: 2, z: 3 });
  world.moveTo(2, { x: 4, y: 5, z: 6 });
  assert.throws(() => world.move3d([2, 1], [0, 0, 0, 0, 0, NaN]), /item 1: `z`/);
  assert.deepEqual(world.get(2), { id: 2, x: 4, y: 5, z: 3, tag: 7, view: null });
});

test("a leave says whether the entity is gone", () => {
  const world = arena();
  const log = [];
  const pool = new ViewPool({
    make: () => ({}),
    activate: Object.assign,
    gone: ({ id }) => log.push(`gone ${id}`),
    park: ({ id }) => log.push(`park ${id}`),
  });
  world.insert({ id: 0, x: 1, y: 1 });
  world.tick();
  pool.reset(world.visible(1));
  world.remove(2);
  world.moveTo(0, { x: 50, y: 0 });
  assert.deepEqual(world.ids(), [0, 1]);
  const [diff] = world.tick();
  diff.leave.sort();
  assert.deepEqual(leaves(diff), [
    { id: 0, gone: false },
    { id: 2, gone: true },
  ]);
  pool.apply(diff);
  assert.deepEqual(log, ["gone 2", "park 0", "park 2"]);
});

test("a step across a cell gives a column to load and one to drop", () => {
  const world = new World({ cell: { w: 10, h: 20 } });
  const [before, after] = [9, 10].map((x) => world.cellWindow({ x, y: -1 }, 20));
  assert.deepEqual(before, { min: { x: -2, y: -2 }, max: { x: 2, y: 0 } });
  assert.equal(world.cells(before).length, 15);
  assert.deepEqual(
    world.cells(after, before),
    [-2, -1, 0].map((y) => ({ x: 3, y })),
  );
  assert.deepEqual(
    world.cells(before, after),
    [-2, -1, 0].map((y) => ({ x: -2, y })),
  );
  assert.throws(() => world.cells(world.cellWindow({ x: 0, y: 0 }, 1e6)), { code: "full" });
  assert.throws(() => world.cells({ ...before, min: { x: 0.5, y: 0 } }), /`min.x`/);
});

test("a snapshot with an id that JavaScript would round is refused", () => {
  // Only Rust and C can make one, so this goes round the package's checks.
  const world = new World();
  const { BigInt } = globalThis;
  globalThis.BigInt = () => 2n ** 53n + 1n;
  world.insert({ id: 1, x: 0, y: 0 });
  globalThis.BigInt = BigInt;
  assert.throws(() => World.restore(world.snapshot()), /2\^53/);
});

test("wasm gives the events of the native build, with rules and walls", async (t) => {
  const [server, world, next] = [await startServer(t), new World(), random(1)];
  const pick = (...options) => options[Math.floor(next() * options.length)];
  const walls = { tile: 8, rows: [".@...", "...@.", ".....", "@..@."] };
  await server.send("PUT", "w", {});
  await fetch(`${server.url}/v1/worlds/w/walls`, { method: "PUT", body: JSON.stringify(walls) });
  world.setWalls(walls);
  const views = [
    VIEW,
    null,
    { ...VIEW, line_of_sight: true },
    { shape: "rect", w: 20, h: 9, band: 3 },
    { ...VIEW, shape: "cone", angle: 100 },
    { shape: "cells", range: 9 },
    { ...VIEW, shape: "sphere" },
    { ...VIEW, line_of_sight: true, peek: 1 },
    L_SHAPE,
  ];
  const rules = [
    null,
    null,
    { linger: 2 },
    { detects_within: 5 },
    { dwell: 2 },
    { sensor: true },
    { max_visible: 3 },
    { group_sight: true },
    { hide: [1, 2], show: [3] },
  ];
  const entity = (id) => ({
    id,
    x: 60 * next(),
    y: 60 * next(),
    facing: 360 * next(),
    view: pick(...views),
    rules: pick(...rules),
    z: pick(0, 6),
    radius: pick(0, 0, 2),
    seen_within: pick(null, null, 4),
    stealth: pick(0, 0, 0, 1),
    parent: id > 0 ? pick(null, null, id >> 1) : null,
    group: pick(null, null, null, id % 9),
  });
  const ascending = (a, b) => a - b;
  const sorted = (diffs) =>
    diffs
      .map(({ observer, leave, gone, enter }) => ({
        observer,
        gone,
        leave: leave.sort(ascending),
        enter: enter.sort(ascending),
      }))
      .filter(({ leave, enter }) => leave.length + enter.length > 0)
      .sort((a, b) => a.observer - b.observer);
  let upsert = Array.from({ length: 200 }, (_, id) => entity(id));
  for (let tick = 0; tick < 30; tick++) {
    world.insert(upsert);
    const diffs = world.tick().map((diff) => ({ ...diff, enter: ids(diff.enter) }));
    assert.ok(diffs.length > 50);
    assert.deepEqual(sorted(diffs), sorted((await server.send("POST", "w/tick", { upsert })).diffs));
    upsert = upsert.map((old) =>
      next() < 0.05 ? entity(old.id) : { ...old, x: old.x + 2 * next() - 1, y: old.y + 2 * next() - 1 },
    );
  }
});

test("the helpers follow the basic rule", () => {
  const viewport = { x: 0, y: 0, w: 100, h: 100 };
  assert.deepEqual(
    [
      [105, true],
      [105, false],
      [120, true],
    ].map(([x, was]) => isVisible({ x, y: 50 }, viewport, 10, was)),
    [true, false, false],
  );
  const positions = new Map([
    [1, { x: 50, y: 50 }],
    [2, { x: 200, y: 50 }],
    [3, { x: 20, y: 20 }],
  ]);
  assert.deepEqual(diffViewport([1, 2, 9], positions, viewport, 10), {
    enter: [3],
    leave: [2, 9],
    visible: new Set([1, 3]),
  });
  assert.equal(distance({ x: 0, y: 0 }, { x: 6, y: 8 }), 10);
});

test("the pool reuses objects by tag and shrugs off mistakes", () => {
  const [stock, log] = [["c", "b", "a"], []];
  const pool = new ViewPool({
    make: () => stock.pop(),
    activate: (object, { id }) => log.push(`${object}=${id}`),
    park: (object) => log.push(`-${object}`),
  });
  pool.apply({ leave: [9], enter: [{ id: 1 }, { id: 1 }, { id: 2 }] });
  pool.apply({ leave: [1], enter: [{ id: 3, tag: 5 }, { id: 4 }, { id: 5 }] });
  assert.deepEqual([log, pool.ids(), pool.leave(5)], [["a=1", "b=2", "-a", "c=3", "a=4"], [2, 3, 4], false]);
});
