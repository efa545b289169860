// A room's interest step, from the state's positions to the clients' views, beside what rooms write today.

import assert from "node:assert/strict";

import { Encoder, schema, StateView, t } from "@colyseus/schema";
import { init } from "aoi-engine";
import { Interest } from "aoi-engine/colyseus";

const [CLIENTS, ENTITIES, SIDE, RADIUS, BAND] = [200, 10_000, 2_800, 100, 10];
const Unit = schema({ x: t.float32(), y: t.float32() }, "Unit");
const State = schema({ units: t.map(Unit).view() }, "State");
Encoder.BUFFER_SIZE = 1 << 22;

/** The first units are the clients' players. Positions are in eighths, so that f32 and f64 agree. */
function newRoom(walking) {
  let seed = 1;
  const next = () => (seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) / 2 ** 32;
  const eighths = (size) => Math.round(8 * size * next()) / 8;
  const step = () => (next() < walking ? [eighths(3) - 1.5, eighths(3) - 1.5] : [0, 0]);
  const state = new State();
  const encoder = new Encoder(state);
  const units = Array.from({ length: ENTITIES }, () => new Unit({ x: eighths(SIDE), y: eighths(SIDE) }));
  units.forEach((unit, at) => state.units.set(String(at), unit));
  const steps = units.map(step);
  const clients = Array.from({ length: CLIENTS }, () => ({ view: new StateView() }));
  const advance = () => {
    encoder.discardChanges();
    for (const { view } of clients) view.changes.clear();
    units.forEach((unit, at) => {
      if (next() < 0.02) steps[at] = step();
      unit.x += steps[at][0];
      unit.y += steps[at][1];
    });
  };
  return { units, clients, advance };
}

function ours({ units, clients }) {
  const interest = new Interest();
  units.forEach((unit, at) =>
    interest.add(unit, at < CLIENTS ? { view: { shape: "circle", radius: RADIUS, band: BAND } } : {}),
  );
  clients.forEach((client, at) => interest.watch(client, units[at]));
  return () => interest.tick();
}

/** Both peers read each position from the state once, into an array, and diff with stamps instead of sets. */
function peer({ units, clients }, index) {
  const xy = new Float64Array(2 * ENTITIES);
  const stamps = new Int32Array(ENTITIES);
  const sets = clients.map(() => []);
  let stamp = 0;
  return () => {
    for (let at = 0; at < ENTITIES; at++) {
      xy[2 * at] = units[at].x;
      xy[2 * at + 1] = units[at].y;
    }
    index.update(xy);
    clients.forEach(({ view }, me) => {
      const [x, y, now] = [xy[2 * me], xy[2 * me + 1], []];
      stamp += 2;
      for (const at of sets[me]) stamps[at] = stamp;
      for (const list of index.near(x, y)) {
        for (const at of list) {
          const distance = (xy[2 * at] - x) ** 2 + (xy[2 * at + 1] - y) ** 2;
          if (distance > (RADIUS + BAND) ** 2) continue;
          if (stamps[at] === stamp) stamps[at]++;
          else if (distance <= RADIUS ** 2) view.add(units[at]);
          else continue;
          now.push(at);
        }
      }
      for (const at of sets[me]) if (stamps[at] === stamp) view.remove(units[at]);
      sets[me] = now;
    });
  };
}

function everyone() {
  const all = [Array.from({ length: ENTITIES }, (_, at) => at)];
  return { update() {}, near: () => all };
}

/** Numeric keys, and only those that change cell are filed again. */
function hashGrid(size) {
  const [cells, filed] = [new Map(), new Int32Array(ENTITIES).fill(-1)];
  const cell = (at) => Math.floor(at / size) + 1024;
  return {
    update(xy) {
      for (let at = 0; at < ENTITIES; at++) {
        const key = (cell(xy[2 * at + 1]) << 15) | cell(xy[2 * at]);
        if (key === filed[at]) continue;
        const old = cells.get(filed[at]);
        old?.splice(old.indexOf(at), 1);
        if (!cells.has(key)) cells.set(key, []);
        cells.get((filed[at] = key)).push(at);
      }
    },
    near(x, y) {
      const [reach, lists] = [RADIUS + BAND, []];
      for (let row = cell(y - reach); row <= cell(y + reach); row++)
        for (let column = cell(x - reach); column <= cell(x + reach); column++) {
          const list = cells.get((row << 15) | column);
          if (list) lists.push(list);
        }
      return lists;
    },
  };
}

const ENGINES = [
  ["aoi-engine/colyseus", ours],
  ["loop", (room) => peer(room, everyone())],
  ...[55, 110, 220].map((size) => [`hash grid, cell ${size}`, (room) => peer(room, hashGrid(size))]),
];
const [TURNS, WARM_TURNS, TICKS] = [15, 5, 10];

/** Unlike the clock, this counts the garbage collector's threads, and no other program's turns. */
function cpuMillis() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

await init();
for (const walking of [0.3, 1]) {
  const runners = ENGINES.map(([name, make]) => {
    const room = newRoom(walking);
    return { name, room, tick: make(room), total: 0 };
  });
  for (let turn = 0; turn < TURNS; turn++) {
    for (const runner of runners) {
      for (let tick = 0; tick < TICKS; tick++) {
        runner.room.advance();
        const start = cpuMillis();
        runner.tick();
        if (turn >= WARM_TURNS) runner.total += cpuMillis() - start;
      }
      const { units, clients } = runner.room;
      runner.views = clients.map(({ view }) =>
        units.reduce((sum, unit, at) => (view.has(unit) ? sum + at ** 2 : sum), 0),
      );
      assert.deepEqual(runner.views, runners[0].views, `${runner.name} gave other views`);
    }
  }
  console.log(
    `\n${CLIENTS} clients, ${ENTITIES} entities, ${100 * walking}% walking: mean ms, and its ratio`,
  );
  for (const { name, total } of runners) {
    const mean = total / (TURNS - WARM_TURNS) / TICKS;
    console.log(
      `  ${name.padEnd(22)}${mean.toFixed(3).padStart(8)}${(total / runners[0].total).toFixed(2).padStart(8)}`,
    );
  }
}
