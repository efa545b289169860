// An .io-style room. Blobs eat pellets and smaller blobs, and a blob's view grows with its size.
// Each bot plays from its own pool of sprites, which is fed only by its diffs and updates, and every
// tick checks that the pool is exactly what its blob sees.
//
// Run it with `node example/room.js` in bindings/js, after `cargo xtask js`.

import assert from "node:assert/strict";
import { distance, init, ViewPool, World } from "aoi-engine";

const TICKS = 500;
const ROOM_SIZE = 600;
const PELLETS = 400;
const START_RADIUS = 6;
const NAMES = ["Amoeba", "Blip", "Curd", "Dollop", "Ember", "Fudge", "Glob", "Hiccup"];

// A tag tells a client which kind of sprite to make.
const PELLET = 0;
const BLOB = 1;

// A seeded generator, so that every run plays the same game.
let seed = 7;
const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
const anywhere = () => ({ x: random() * ROOM_SIZE, y: random() * ROOM_SIZE });

/** The fields that follow a blob's size. With a body `radius`, it enters a view by its edge. */
const sized = (radius) => ({
  radius,
  view: { shape: "rect", w: 100 + 8 * radius, h: 60 + 5 * radius, band: 10 },
});

await init();
const world = new World();
const spawnPellet = (id) => world.insert({ id, ...anywhere(), tag: PELLET });
const spawnBlob = (id) => world.insert({ id, ...anywhere(), tag: BLOB, ...sized(START_RADIUS) });

/** An update has a position and a tag, so the server adds the rest of what its clients draw. */
const withRadius = (seen) => ({ ...seen, radius: world.get(seen.id).radius ?? 1 });

/** Whether `blob` is large enough to swallow `other`. */
const outweighs = (blob, other) => blob.radius > 1.15 * other.radius;

let spritesMade = 0;
const hooks = {
  make: () => ({ serial: spritesMade++ }),
  activate: (sprite, { x, y, radius }) => Object.assign(sprite, { x, y, radius, shown: true }),
  update: (sprite, { x, y, radius }) => Object.assign(sprite, { x, y, radius }),
  park: (sprite) => Object.assign(sprite, { shown: false }),
};
const bots = NAMES.map((name, id) => ({ id, name, pool: new ViewPool(hooks), pellets: 0, blobs: 0 }));

/** Heads for the best meal on the bot's own screen, or for the middle if there is none. */
function steer({ id, pool }) {
  const me = world.get(id);
  const appeal = (sprite) => sprite.radius / distance(me, sprite);
  const sprites = pool.active().map(([, sprite]) => sprite);
  const meals = sprites.filter((sprite) => outweighs(me, sprite)).sort((a, b) => appeal(b) - appeal(a));
  const goal = meals[0] ?? { x: ROOM_SIZE / 2, y: ROOM_SIZE / 2 };
  const step = Math.min(1, 3 / distance(me, goal));
  world.moveTo(id, { x: me.x + (goal.x - me.x) * step, y: me.y + (goal.y - me.y) * step });
}

/** Swallows what lay under the bot's blob at the last tick. */
function eat(bot, eaten) {
  const me = world.get(bot.id);
  for (const meal of world.inCircle(me, me.radius).map(withRadius)) {
    // Queries answer as of the last tick, so they still find what was eaten during this one.
    if (meal.id === bot.id || eaten.has(meal.id) || !outweighs(me, meal)) continue;
    eaten.add(meal.id);
    me.radius = Math.hypot(me.radius, meal.radius);
    world.update(bot.id, sized(me.radius));
    world.touch(bot.id); // Growing is not a move, so say that its watchers are due an update.

    // An id that is removed and added again is a new entity: its watchers get a leave for the old.
    world.remove(meal.id);
    (meal.tag === BLOB ? spawnBlob : spawnPellet)(meal.id);
    bot[meal.tag === BLOB ? "blobs" : "pellets"]++;
  }
}

for (const { id } of bots) spawnBlob(id);
for (let n = 0; n < PELLETS; n++) spawnPellet(bots.length + n);

let enters = 0;
for (let tick = 1; tick <= TICKS; tick++) {
  // Only an observer whose set changed has a diff, but any may be due updates.
  const diffs = new Map(world.tick().map((diff) => [diff.observer, diff]));
  enters += world.stats.enters;
  const { changed, due } = world.updates();
  const described = changed.map(withRadius); // Once for each entity, however many see it.
  for (const { id, name, pool } of bots) {
    const { leave, enter } = diffs.get(id) ?? {};
    const moved = Array.from(due.get(id) ?? [], (index) => described[index]);
    pool.apply({ leave, enter: enter?.map(withRadius), moved });

    const look = ({ x, y, radius }) => ({ x, y, radius });
    const drawn = new Map(pool.active().map(([other, sprite]) => [other, look(sprite)]));
    const visible = new Map(world.visible(id).map((seen) => [seen.id, look(withRadius(seen))]));
    assert.deepEqual(drawn, visible, `${name}'s pool at tick ${tick}`);
  }

  const eaten = new Set();
  for (const bot of bots) if (!eaten.has(bot.id)) eat(bot, eaten);
  for (const bot of bots) if (!eaten.has(bot.id)) steer(bot);
}

for (const { id, name, pool, pellets, blobs } of bots) {
  const radius = world.get(id).radius.toFixed(1);
  const sees = pool.ids().length;
  console.log(`${name}: radius ${radius}, sees ${sees}; pellets eaten ${pellets}, blobs eaten ${blobs}`);
}
console.log(`In ${TICKS} ticks, ${spritesMade} sprites served ${enters} enters.`);
console.log("Every pool matched its visible set at every tick.");
