import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";

import WebSocket from "ws";

import { follow, join, ViewPool } from "../dist/remote.js";
import { setGlobals, startServer, until, VIEW } from "./support.js";

/** Its objects hold the last entity that a hook was given. */
function newPool() {
  const show = (object, entity) => (object.entity = entity);
  return new ViewPool({ make: () => ({}), activate: show, update: show, park() {} });
}

/** Those with a tag. */
const shown = (pool) => pool.active().flatMap(([, { entity }]) => (entity.tag ? [entity] : []));

async function socketOf(server, id, grant) {
  const path = `w/entities/${encodeURIComponent(id)}`;
  const { ticket } = await server.send("POST", `${path}/ticket`, grant);
  return `${server.url}/v1/worlds/${path}/socket?ticket=${ticket}`;
}

for (const [binary, ids, me, other, parent] of [
  [true, "integer", 1, 2 ** 40, 0],
  [true, "string", "me", "\ufeffé", "horse"],
  [false, "integer", 1, 2, 3],
]) {
  test(`a player walks, talks and resumes, in ${binary ? "binary" : "JSON"} with ${ids} ids`, async (t) => {
    const folder = await mkdtemp(`${tmpdir()}/aoi-`);
    const flags = ["--token=secret", "--data-dir", folder];
    let server = await startServer(t, ...flags);
    await server.send("PUT", "w", { ids, tick_hz: 50, default_view: VIEW });
    await server.send("POST", "w/batch", { upsert: [{ id: parent, x: 0, y: 1 }] });
    const upsert = [
      { id: me, x: 0, y: 0, data: { hp: 9 } },
      { id: other, x: 5, y: 0, z: 1, tag: 3, parent, data: { name: "Oak" } },
    ];
    await server.send("POST", "w/batch", { upsert });

    // As in WeChat.
    setGlobals(t, { TextDecoder: undefined });
    const [pool, events, refusals, states] = [newPool(), [], [], []];
    const url = await socketOf(server, me, { may: ["move", "emit"], max_step: 3, seconds: 2 });
    const expiry = setTimeout(3_100);
    const player = join(url, pool, {
      binary,
      WebSocket,
      onEvent: (event) => events.push(event),
      onRefusal: ({ status }) => refusals.push(status),
      onConnection: (connected) => states.push(connected),
      onError() {},
      onMissed() {},
    });
    t.after(() => player.stop());
    player.move({ x: 1, y: 0, facing: 90 });
    await until(() => player.observer?.x === 1);
    assert.deepEqual(player.observer, { ...upsert[0], x: 1, facing: 90, seq: player.observer.seq });
    assert.deepEqual(shown(pool), [upsert[1]]);

    // Far more than the server's rate allows.
    for (let step = 1000; step >= 0; step--) player.move({ x: 2, y: step / 1000 });
    await until(() => player.observer.x === 2 && player.observer.y === 0);
    player.move({ x: 9, y: 0 });
    await until(() => refusals.length > 0);
    assert.ok(player.emit({ say: "hello" }));
    // A new tag takes a new object, which needs the data and the parent though no message repeats them.
    await server.send("POST", "w/batch", { update: [{ id: other, x: 6, tag: 4 }] });
    await until(() => events.length > 0 && shown(pool)[0].x === 6);
    assert.deepEqual(shown(pool), [{ ...upsert[1], x: 6, tag: 4 }]);

    await expiry;
    await server.kill();
    await until(() => states.length === 2);
    assert.equal(player.emit({ say: "lost" }), false);
    player.move({ x: 3, y: 0 });
    const elsewhere = await startServer(t, ...flags);
    await elsewhere.send("POST", "w/batch", { update: [me, other].map((id) => ({ id, data: null })) });
    await elsewhere.kill();
    server = await startServer(t, ...flags, "--listen", new URL(server.url).host);
    t.after(() => rm(folder, { recursive: true }));
    await until(() => player.observer.x === 3);
    assert.deepEqual(player.observer, { id: me, x: 3, y: 0, facing: 90, seq: player.observer.seq });
    assert.deepEqual(shown(pool), [{ id: other, x: 6, y: 0, z: 1, tag: 4, parent }]);
    assert.deepEqual([player.entities.get(other)], shown(pool));

    await server.send("POST", "w/batch", { remove: [me] });
    await player.done;
    assert.deepEqual(
      { events, refusals, states, held: pool.ids() },
      {
        events: [{ from: me, by: "player", data: { say: "hello" } }],
        refusals: [403],
        states: [true, false, true],
        held: [],
      },
    );
  });
}

test("a stream gives data and events too", async (t) => {
  const server = await startServer(t);
  await server.send("PUT", "w", { default_view: VIEW });
  await server.send("POST", "w/tick", {
    upsert: [1, 2].map((id) => ({ id, x: id, y: 0, tag: 1, data: "old" })),
  });
  const [pool, events] = [newPool(), []];
  const onEvent = (event, tick) => events.push([event, tick, shown(pool)[0].data]);
  const follower = follow(`${server.url}/v1/worlds/w/entities/1/stream`, pool, { onEvent });
  t.after(() => follower.stop());
  await until(() => follower.observer);
  const boom = { x: 3, y: 0, data: "boom" };
  await server.send("POST", "w/tick", { update: [{ id: 2, data: "new" }], emit: [boom] });
  await until(() => events.length > 0);
  assert.deepEqual(events, [[boom, 2, "new"]]);
});

test("a socket that cannot ever open says why", async (t) => {
  const server = await startServer(t, "--token=secret");
  const url = `${server.url}/v1/worlds/w/entities/1/socket?ticket=wrong`;
  await assert.rejects(join(url, newPool(), { WebSocket }).done, /ticket is not for/);
  setGlobals(t, { WebSocket: undefined });
  await assert.rejects(join(url, newPool()).done, /package `ws`/);
});

for (const binary of [true, false]) {
  test(`a child is detached before its parent is parked, and missed events are told, binary ${binary}`, async (t) => {
    const server = await startServer(t);
    await server.send("PUT", "w", { default_view: VIEW });
    await server.send("POST", "w/tick", {
      upsert: [1, 2, 3].map((id) => ({ id, x: 0, y: 0, parent: id + 1 })),
    });
    const log = [];
    const pool = new ViewPool({
      make: () => ({}),
      activate: (object, { id }) => (object.id = id),
      update: (_, { id, parent }) => log.push(`${id} under ${parent}`),
      park: ({ id }) => log.push(`park ${id}`),
    });
    const onMissed = (count) => log.push(`missed ${count}`);
    const player = join(await socketOf(server, 1, {}), pool, { WebSocket, binary, onMissed });
    t.after(() => player.stop());
    await until(() => player.observer?.parent === 2);
    const emit = Array(66).fill({ from: 1, data: "x".repeat(15_990) });
    await server.send("POST", "w/tick", { remove: [3], upsert: [{ id: 3, x: 0, y: 0 }], emit });
    await until(() => log.length === 4);
    assert.deepEqual(log, ["2 under undefined", "park 3", "2 under 3", "missed 1"]);
  });
}

test("a player who is replaced is told so, holds nothing, and does not fight back", async (t) => {
  const server = await startServer(t);
  await server.send("PUT", "w", { default_view: VIEW });
  await server.send("POST", "w/tick", { upsert: [1, 2].map((id) => ({ id, x: 0, y: 0 })) });
  const [url, pool] = [await socketOf(server, 1, { may: ["emit"] }), newPool()];
  const first = join(url, pool, { WebSocket });
  await until(() => first.observer);
  const second = join(url, newPool(), { WebSocket });
  t.after(() => second.stop());
  await assert.rejects(first.done, /another socket/);
  assert.deepEqual(pool.ids(), []);
});

test("a handshake that is never answered is tried again", async (t) => {
  const sockets = [];
  const server = createServer((socket) => sockets.push(socket.on("error", () => {}))).listen(0, "127.0.0.1");
  await once(server, "listening");
  const errors = [];
  const player = join(`ws://127.0.0.1:${server.address().port}/`, newPool(), {
    WebSocket,
    onError: (error) => errors.push(error.message),
  });
  t.after(() => (player.stop(), sockets.forEach((socket) => socket.destroy()), server.close()));
  await until(() => errors.length > 0 && sockets.length > 1);
  assert.match(errors[0], /fallen silent/);
});
