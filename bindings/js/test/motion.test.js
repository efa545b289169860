import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";

import WebSocket from "ws";

import { Decoder } from "../dist/compact.js";
import { Prediction } from "../dist/prediction.js";
import { Smoother } from "../dist/smoothing.js";
import { random, startServer, until, VIEW } from "./support.js";

for (const [period, every] of [
  [50, 1],
  [100, 1],
  [50, 4],
]) {
  test(`a walker glides evenly, with ticks of ${period} ms, news at every ${every}, and jitter`, () => {
    const [smoother, next, steps] = [new Smoother(), random(1), []];
    let [tick, due, last] = [0, 0, 0];
    for (let now = 0; now < 150 * period; now += 10) {
      for (; due <= now; due = Math.max(due, ++tick * period + 60 * next())) {
        smoother.startTick(tick, now);
        if (tick % every === 0 && tick <= 120) smoother.place({ id: 1, x: tick * period, y: 0 });
      }
      const { x } = smoother.pose(1, now);
      if (tick > 40 && tick < 120) steps.push(x - last);
      last = x;
    }
    // It walks 10 in each frame.
    assert.ok(
      Math.min(...steps) > 5 && Math.max(...steps) < 15,
      `${Math.min(...steps)} ${Math.max(...steps)}`,
    );
    assert.equal(last, 120 * period);
  });
}

test("under lag, a player is never pulled back by its own moves, and settles where the game put it", () => {
  const [prediction, up, down] = [new Prediction(), [], []];
  let truth = { id: 1, x: 0, y: 0 };
  prediction.confirm(truth);
  for (let tick = 0; tick < 60; tick++) {
    if (tick < 40) prediction.move({ x: prediction.pose.x + 0.1, y: prediction.pose.y });
    prediction.flush((move) => (up[tick + 3] = move));
    const move = up[tick];
    if (tick === 20) down[tick + 3] = truth = { ...truth, y: 50 };
    else if (move?.y === truth.y)
      down[tick + 3] = truth = { ...truth, x: Math.fround(move.x), seq: move.seq };
    else if (move) down[tick + 3] = { ...truth, status: 403, seq: move.seq };
    const before = prediction.pose.x;
    if (down[tick]?.status) prediction.refuse(down[tick]);
    else if (down[tick]) prediction.confirm(down[tick]);
    assert.equal(prediction.pose.x < before - 1e-6, tick === 23, `at tick ${tick}`);
  }
  assert.deepEqual([prediction.wish, prediction.pose], [undefined, { x: truth.x, y: 50, z: 0, facing: 0 }]);
});

test("the decoder gives or refuses every damaged message, and never more than its size allows", async (t) => {
  const [server, next, messages] = [await startServer(t), random(2), []];
  const below = (bound) => Math.floor(next() * bound);
  await server.send("PUT", "w", { ids: "string", default_view: VIEW, precision: 1 / 32 });
  await server.send("POST", "w/tick", { upsert: [{ id: "me", x: 0, y: 0, private: "é" }] });
  const socket = new WebSocket(
    `${server.url.replace("http", "ws")}/v1/worlds/w/entities/me/socket?format=compact`,
  );
  t.after(() => socket.terminate());
  socket.on("message", (bytes) => messages.push(new Uint8Array(bytes)));
  await once(socket, "message");
  for (let tick = 0; tick < 12; tick++) {
    const entity = (id) => ({
      id,
      x: 20 * next(),
      y: 1,
      z: below(2),
      tag: below(2),
      facing: below(2),
      parent: below(4) ? null : "me",
      data: { name: "a long name", hp: below(3) },
    });
    await server.send("POST", "w/tick", {
      upsert: ["a", "b", "ç"].map(entity),
      emit: [{ from: "me", data: tick }],
    });
  }
  await until(() => messages.length === 13);

  let refused = 0;
  for (let round = 0; round < 20_000; round++) {
    const [decoder, victim] = [new Decoder(), below(messages.length)];
    messages.slice(0, victim).forEach((bytes) => decoder.decode(bytes.buffer));
    const bytes = Array.from(messages[victim]);
    bytes.splice(below(bytes.length), below(3), ...Array(below(3)).fill([0, 255, below(256)][below(3)]));
    let message;
    try {
      message = decoder.decode(Uint8Array.from(bytes).buffer);
    } catch (error) {
      assert.ok(error instanceof Error);
      refused++;
    }
    assert.ok((JSON.stringify(message) ?? "").length < 200 * bytes.length);
  }
  assert.ok(refused > 2_000 && refused < 19_000, `${refused}`);
});
