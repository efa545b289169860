// A real room and real clients on loopback, beside a model that tests every pair.

import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { after, test } from "node:test";
import { setTimeout } from "node:timers/promises";

import { matchMaker, Room, Server } from "@colyseus/core";
import { createPool, Decoder, Encoder, Schema, schema, t } from "@colyseus/schema";
import { Client } from "@colyseus/sdk";
import { WebSocketTransport } from "@colyseus/ws-transport";
import { init } from "aoi-engine";
import { Interest } from "aoi-engine/colyseus";

const [SIDE, RADIUS, BAND] = [100, 25, 5];
const VIEW = { shape: "circle", radius: RADIUS, band: BAND };
const Unit = schema({ x: t.float32(), y: t.float32() }, "Unit");
const State = schema({ round: t.uint32(), units: t.map(Unit).view(), shots: t.array(Unit).view() }, "State");

class Arena extends Room {
  state = new State();
  errors = [];
  interest = new Interest({ onError: (error) => this.errors.push(error.message) });
  autoDispose = false;
  /** The model: for each player's key, the keys that it sees. */
  sees = new Map();

  onCreate() {
    this.patchRate = null;
  }

  spawn(key, unit, fields) {
    this.state.units.set(key, unit);
    this.interest.add(unit, fields);
    return unit;
  }

  despawn(key, stateFirst) {
    const unit = this.state.units.get(key);
    if (stateFirst) this.state.units.delete(key);
    this.interest.remove(unit);
    if (!stateFirst) this.state.units.delete(key);
    this.sees.delete(key);
    return unit;
  }

  onJoin(client) {
    this.interest.watch(client, this.spawn(client.sessionId, new Unit({ x: 50, y: 50 }), { view: VIEW }));
    this.sees.set(client.sessionId, new Set());
  }

  onDrop(client) {
    this.allowReconnection(client, 300).catch(() => {});
  }

  onLeave(client) {
    if (this.state.units.has(client.sessionId)) this.despawn(client.sessionId);
  }

  onBeforePatch() {
    this.interest.tick();
    for (const [key, before] of this.sees) {
      const me = this.state.units.get(key);
      const near = ([other, { x, y }]) =>
        (x - me.x) ** 2 + (y - me.y) ** 2 <= (RADIUS + (before.has(other) ? BAND : 0)) ** 2;
      this.sees.set(key, new Set([...this.state.units].filter(near).map(([other]) => other)));
    }
  }

  /** Sends one patch, and waits until these clients have it. */
  async round(rooms) {
    await until(() => this.clients.length === rooms.length && rooms.every((room) => room.synced));
    this.state.round = (this.state.round ?? 0) + 1;
    this.broadcastPatch();
    await until(() => rooms.every((room) => room.state.round === this.state.round));
  }
}

/** A seeded source of whole numbers below a bound. */
function random(seed) {
  return (end) => Math.floor(((seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) / 2 ** 32) * end);
}

async function until(condition) {
  for (let tries = 0; !condition(); tries++) {
    if (tries > 30_000) throw new Error(`it never became true: ${condition}`);
    await setTimeout(1);
  }
}

await init();
const server = new Server({ transport: new WebSocketTransport(), greet: false, gracefullyShutdown: false });
server.define("arena", Arena);
await server.listen(0, "127.0.0.1");
after(() => server.gracefullyShutdown(false));
const sdk = new Client(`ws://127.0.0.1:${server.transport.server.address().port}`);

async function newArena(context) {
  // Colyseus only logs a patch that it cannot decode.
  const logs = ["warn", "error"].map((level) => context.mock.method(console, level).mock);
  context.after(() =>
    assert.deepEqual(
      logs.flatMap((log) => log.calls.map((call) => call.arguments)),
      [],
    ),
  );
  return matchMaker.getLocalRoomById((await matchMaker.createRoom("arena", {})).roomId);
}

async function connected(joining) {
  const room = await joining;
  room.reconnection.enabled = false;
  room.onStateChange(() => (room.synced = true));
  return room;
}

const places = (units, keys) => [...keys].sort().map((key) => [key, units.get(key).x, units.get(key).y]);
const held = ({ state: { units } }) => places(units, units?.keys() ?? []);
const keys = (room) =>
  held(room)
    .map(([key]) => (key === room.sessionId ? "me" : key))
    .sort();

for (const seed of [1, 2, 3]) {
  test(`clients hold what the model says through moves, spawns and reconnections, seed ${seed}`, async (context) => {
    const below = random(seed);
    const take = (list) => list.splice(below(list.length), 1)[0];
    const anywhere = () => ({ x: below(SIDE), y: below(SIDE) });

    const arena = await newArena(context);
    const [online, away, monsters, pool] = [[], [], [], []];
    const counts = { pairs: 0, reconnections: 0, reused: 0 };
    let spawned = 0;
    const actions = {
      async join() {
        if (online.length + away.length < 6) online.push(await connected(sdk.joinById(arena.roomId)));
      },
      async leave() {
        if (online.length < 4) return;
        const room = take(online);
        await room.leave();
        await until(() => !arena.sees.has(room.sessionId));
      },
      async drop() {
        if (online.length < 3) return;
        const room = take(online);
        await until(() => room.synced);
        away.push(room);
        room.connection.close(4010);
        await until(() => arena.clients.length === online.length);
      },
      async reconnect() {
        if (away.length === 0) return;
        online.push(await connected(sdk.reconnect(take(away).reconnectionToken)));
        counts.reconnections++;
      },
    };

    for (let round = 0; round < 200; round++) {
      for (let n = below(3); n > 0 && monsters.length > 40; n--)
        pool.push(arena.despawn(take(monsters), below(2)));
      for (let n = round === 0 ? 60 : below(3); n > 0; n--) {
        const unit = pool.length > 0 && below(2) ? (counts.reused++, pool.pop()) : new Unit();
        if (below(2)) Schema.reset(unit);
        monsters.push(`monster ${spawned++}`);
        arena.spawn(monsters.at(-1), unit.assign(anywhere()));
      }
      for (const unit of arena.state.units.values()) {
        if (below(20) === 0) unit.assign(anywhere());
        else if (below(2)) unit.assign({ x: unit.x + below(9) - 4, y: unit.y + below(9) - 4 });
      }
      await (round < 5 ? actions.join : Object.values(actions)[below(8)])?.();

      await arena.round(online);
      for (const room of online) {
        assert.deepEqual(
          held(room),
          places(arena.state.units, arena.sees.get(room.sessionId)),
          `round ${round}`,
        );
        counts.pairs += room.state.units.size;
      }
    }
    assert.deepEqual(arena.errors, []);
    assert.ok(counts.pairs > 2000 && counts.reconnections > 5 && counts.reused > 20, JSON.stringify(counts));
  });
}

test("a client that reconnects by itself drops what left or died while it was away", async (context) => {
  const arena = await newArena(context);
  const [left, , came] = [50, 50, 0].map((x, n) =>
    arena.spawn(["left", "died", "came"][n], new Unit({ x, y: 50 })),
  );
  const room = await connected(sdk.joinById(arena.roomId));
  await arena.round([room]);
  assert.deepEqual(keys(room), ["died", "left", "me"]);

  Object.assign(room.reconnection, { enabled: true, minUptime: 0 });
  room.synced = false;
  room.onDrop(() => {
    [left.x, came.x] = [0, 50];
    arena.despawn("died");
    arena.clients.getById(room.sessionId)?.ref.emit("close", 1006);
    arena.broadcastPatch();
  });
  arena.clients[0].ref.terminate();
  await arena.round([room]);
  assert.deepEqual(keys(room), ["came", "me"]);
  await room.leave();
});

test("a client changes its observer, and a camera is never sent", async (context) => {
  const arena = await newArena(context);
  for (const [key, x] of Object.entries({ near: 60, both: 75, far: 110 }))
    arena.spawn(key, new Unit({ x, y: 50 }));
  const camera = { x: 100, y: 50 };
  arena.interest.add(camera, { view: VIEW });
  const room = await connected(sdk.joinById(arena.roomId));
  await arena.round([room]);
  assert.deepEqual(keys(room), ["both", "me", "near"]);

  arena.interest.watch(arena.clients[0], camera);
  await arena.round([room]);
  assert.deepEqual(keys(room), ["both", "far"]);
  arena.interest.unwatch(arena.clients[0]);
  await arena.round([room]);
  assert.deepEqual(keys(room), []);

  // It stays in the state, so only the adapter can take it from the client.
  const me = arena.state.units.get(room.sessionId);
  arena.interest.watch(arena.clients[0], me);
  await arena.round([room]);
  arena.interest.remove(me);
  await arena.round([room]);
  assert.deepEqual([keys(room), arena.errors], [[], []]);
});

test("a sword comes and goes with its knight, and stands alone once he is removed", async (context) => {
  const arena = await newArena(context);
  const knight = arena.spawn("knight", new Unit({ x: 0, y: 50 }));
  const sword = arena.spawn("sword", new Unit({ x: 50, y: 50 }), { parent: arena.interest.id(knight) });
  const room = await connected(sdk.joinById(arena.roomId));
  await arena.round([room]);
  assert.deepEqual(keys(room), ["me"]);
  [knight.x, sword.x] = [50, 0];
  await arena.round([room]);
  assert.deepEqual(keys(room), ["knight", "me", "sword"]);
  arena.despawn("knight");
  await arena.round([room]);
  assert.deepEqual([keys(room), arena.errors], [["me"], []]);
});

test("an array's items, taken from a pool and given back at once, come and go too", async (context) => {
  const arena = await newArena(context);
  const room = await connected(sdk.joinById(arena.roomId));
  const [pool, { shots }, below] = [createPool(Unit), arena.state, random(4)];
  for (let round = 0; round < 100; round++) {
    const spent = shots.length > 10 ? shots.splice(below(shots.length - 3), below(4)) : [];
    for (const shot of spent) arena.interest.remove(shot);
    for (const shot of spent) pool.release(shot);
    for (let n = below(3); n > 0; n--) {
      shots.push(pool.acquire().assign({ x: 0, y: 40 + round / 8 }));
      arena.interest.add(shots.at(-1));
    }
    for (const shot of shots) if (below(3) === 0) shot.x = 50 * below(2);
    await arena.round([room]);
    const ys = (list) => list.map(({ y }) => y).sort();
    assert.deepEqual(
      ys([...(room.state.shots ?? [])]),
      ys(shots.filter(({ x }) => x === 50)),
      `round ${round}`,
    );
  }
});

/** A state with one client, which gets each patch at once. */
function mirror({ Decoder, Encoder }, state) {
  const [encoder, decoder] = [new Encoder(state), new Decoder(new state.constructor())];
  const [interest, client] = [new Interest({ onError: assert.ifError }), {}];
  const patch = () => {
    interest.tick();
    const at = { offset: 0 };
    encoder.encode(at);
    decoder.decode(encoder.encodeView(client.view, at.offset, at));
    encoder.discardChanges();
    return decoder.state;
  };
  return { interest, client, patch };
}

test("a room that is written in CommonJS works", () => {
  const library = createRequire(import.meta.url)("@colyseus/schema");
  const Unit = library.schema({ x: library.t.float32(), y: library.t.float32() }, "Unit");
  const state = new (library.schema({ units: library.t.map(Unit).view() }, "State"))();
  const { interest, client, patch } = mirror(library, state);
  for (const x of [0, 5, 90]) {
    state.units.set(`at ${x}`, new Unit({ x, y: 0 }));
    interest.add(state.units.get(`at ${x}`), { view: VIEW });
  }
  interest.watch(client, state.units.get("at 0"));
  assert.ok(client.view instanceof library.StateView);
  assert.deepEqual([...patch().units.keys()], ["at 0", "at 5"]);
});

test("a client that walks away from a stream's items gets none of those that still waited", () => {
  const state = new (schema({ units: t.map(Unit).view().stream() }, "Streamed"))();
  const { interest, client, patch } = mirror({ Decoder, Encoder }, state);
  const units = Array.from({ length: 300 }, () => new Unit({ x: 0, y: 0 }));
  units.forEach((unit, at) => {
    state.units.set(String(at), unit);
    interest.add(unit, at === 0 ? { view: VIEW } : {});
  });
  interest.watch(client, units[0]);
  const { size } = patch().units;
  assert.ok(size > 1 && size < 300, `${size}`);
  units[0].x = 90;
  for (let round = 0; round < 20; round++) patch();
  assert.deepEqual([...patch().units.keys()], ["0"]);
});

test("bad input is reported once, and holds nothing else up", async (context) => {
  const arena = await newArena(context);
  const [lost, walker] = ["lost", "walker"].map((key) => arena.spawn(key, new Unit({ x: 0, y: 50 })));
  const late = arena.spawn("late", new Unit());
  const room = await connected(sdk.joinById(arena.roomId));
  arena.interest.remove(new Unit());
  arena.interest.add(new Unit({ x: 50, y: 50 }));
  lost.x = NaN;
  walker.x = 50;
  await arena.round([room]);
  await arena.round([room]);
  assert.deepEqual(keys(room), ["me", "walker"]);
  const expected = [/`x` must be a number/, /not added/, /`x` must be/, /detached/];
  assert.equal(arena.errors.length, expected.length, arena.errors.join("\n"));
  expected.forEach((pattern, at) => assert.match(arena.errors[at], pattern));

  lost.x = 50;
  late.assign({ x: 50, y: 50 });
  await arena.round([room]);
  assert.deepEqual(keys(room), ["late", "lost", "me", "walker"]);
});

test("`place` gives the plane, the height and the facing", () => {
  const interest = new Interest({ place: ({ x, y, z, yaw }) => ({ x, y: z, z: y, facing: yaw }) });
  const guard = { x: 0, y: 0, z: 0, yaw: 0 };
  const thief = { x: 0, y: 0, z: 5 };
  const id = interest.add(guard, { view: { shape: "cone", radius: 10, angle: 90, height: 2 } });
  interest.add(thief);
  const seen = () => (interest.tick(), interest.world.visible(id).map((it) => interest.object(it.id)));
  assert.deepEqual(seen(), []);
  guard.yaw = 90;
  assert.deepEqual(seen(), [thief]);
  thief.y = 3;
  assert.deepEqual(seen(), []);
});

test("a `place` that throws, or a bad field, is reported once and can be mended", () => {
  const errors = [];
  const interest = new Interest({
    place: (it) => it.body.at,
    onError: (error) => errors.push(error.message),
  });
  const [guard, thief] = [0, 50].map((x) => ({ body: { at: { x, y: 0 } } }));
  const id = interest.add(guard, { view: { shape: "circle", radius: -1 } });
  interest.add(thief);
  interest.tick();
  const { body } = thief;
  thief.body = undefined;
  for (const x of [1, 2, 3]) {
    guard.body.at.x = x;
    interest.tick();
  }
  assert.equal(errors.length, 2, errors.join("\n"));
  assert.match(errors.join(), /radius.*undefined/);

  thief.body = body;
  interest.add(guard, { view: { shape: "circle", radius: 50 } });
  assert.equal(interest.object(interest.tick()[0].enter[0].id), thief);
  interest.remove(thief);
  assert.deepEqual(
    interest.tick().map(({ observer, gone }) => [observer, interest.object(gone[0])]),
    [[id, thief]],
  );
});
