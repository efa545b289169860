// The plains load, through the package and through a hash grid in plain JavaScript, in turns.

import assert from "node:assert/strict";

import { init, World } from "../dist/index.js";
import { random } from "../test/support.js";

const [COUNT, SIDE, HALF, BAND] = [10_000, 2_800, 100, 10];

/** Returns a function that moves everyone, and gives their positions. */
function herd() {
  const next = random(1);
  const [xy, steps] = [
    Float32Array.from({ length: 2 * COUNT }, () => SIDE * next()),
    new Float32Array(2 * COUNT),
  ];
  return () => {
    for (let at = 0; at < xy.length; at += 2) {
      if (next() < 0.02 || (steps[at] === 0 && steps[at + 1] === 0)) {
        const [speed, angle] = [0.5 + 1.5 * next(), 2 * Math.PI * next()];
        steps.set([speed * Math.cos(angle), speed * Math.sin(angle)], at);
      }
      for (const axis of [at, at + 1]) {
        if (xy[axis] + steps[axis] < 0 || xy[axis] + steps[axis] > SIDE) steps[axis] *= -1;
        xy[axis] += steps[axis];
      }
    }
    return xy;
  };
}

const hash = (observer, target, salt) => Math.imul(observer * COUNT + target, salt) >>> 7;
const [ENTER, LEAVE] = [0x9e3779b1, 0x85ebca6b];

function ours() {
  const [world, ids] = [
    new World({ default_view: { shape: "rect", w: 2 * HALF, h: 2 * HALF, band: BAND } }),
    Uint32Array.from({ length: COUNT }, (_, id) => id),
  ];
  world.insert(Array.from(ids, (id) => ({ id, x: 0, y: 0 })));
  return (xy) => {
    let digest = 0;
    world.move(ids, xy);
    for (const { observer, leave, enter } of world.tick()) {
      for (const id of leave) digest += hash(observer, id, LEAVE);
      for (const { id } of enter) digest += hash(observer, id, ENTER);
    }
    return digest;
  };
}

/** Numeric keys, observers in cell order, reused lists, and a stamp array instead of sets. */
function hashGrid(size) {
  const [cells, filed, stamps] = [new Map(), new Int32Array(COUNT).fill(-1), new Int32Array(COUNT)];
  const [sets, lengths] = [Array.from({ length: COUNT }, () => new Int32Array(160)), new Int32Array(COUNT)];
  const index = (at) => Math.floor(at / size) + 1024;
  let [stamp, fresh] = [0, new Int32Array(160)];

  const refresh = (xy, observer) => {
    const x = xy[2 * observer],
      y = xy[2 * observer + 1],
      old = sets[observer],
      reach = HALF + BAND + 0.1;
    let digest = 0,
      length = 0;
    stamp += 2;
    for (let at = 0; at < lengths[observer]; at++) stamps[old[at]] = stamp;
    for (let row = index(y - reach), lastRow = index(y + reach); row <= lastRow; row++) {
      for (let column = index(x - reach), last = index(x + reach); column <= last; column++) {
        const cell = cells.get((row << 15) | column);
        for (let at = 0; cell !== undefined && at < cell.length; at++) {
          const id = cell[at],
            saw = stamps[id] === stamp,
            limit = saw ? HALF + BAND : HALF;
          if (
            Math.abs(Math.fround(xy[2 * id] - x)) > limit ||
            Math.abs(Math.fround(xy[2 * id + 1] - y)) > limit ||
            id === observer
          )
            continue;
          fresh[length++] = id;
          if (saw) stamps[id]++;
          else digest += hash(observer, id, ENTER);
        }
      }
    }
    for (let at = 0; at < lengths[observer]; at++)
      if (stamps[old[at]] === stamp) digest += hash(observer, old[at], LEAVE);
    sets[observer] = fresh;
    lengths[observer] = length;
    fresh = old;
    return digest;
  };

  return (xy) => {
    for (let id = 0; id < COUNT; id++) {
      const key = (index(xy[2 * id + 1]) << 15) | index(xy[2 * id]);
      if (key === filed[id]) continue;
      const old = cells.get(filed[id]);
      old?.splice(old.indexOf(id), 1);
      cells
        .set((filed[id] = key), cells.get(key) ?? [])
        .get(key)
        .push(id);
    }
    let digest = 0;
    for (const cell of cells.values()) for (const observer of cell) digest += refresh(xy, observer);
    return digest;
  };
}

await init();
const engines = [
  ["aoi-engine", ours()],
  ...[55, 110, 220].map((size) => [`hash grid, cell ${size}`, hashGrid(size)]),
];
const runners = engines.map(([name, tick]) => ({ name, tick, advance: herd(), digest: 0, times: [] }));
for (let turn = 0; turn < 15; turn++) {
  for (const runner of runners) {
    for (let step = 0; step < 10; step++) {
      const xy = runner.advance();
      const start = performance.now();
      runner.digest += runner.tick(xy);
      if (turn >= 5) runner.times.push(performance.now() - start);
    }
    assert.equal(runner.digest, runners[0].digest, `${runner.name} gave other events`);
  }
}
const medians = runners.map(({ times }) => times.sort((a, b) => a - b)[times.length / 2]);
runners.forEach(({ name }, at) =>
  console.log(
    `${name.padEnd(22)}${medians[at].toFixed(2).padStart(8)} ms${(medians[at] / medians[0]).toFixed(1).padStart(7)}x`,
  ),
);
