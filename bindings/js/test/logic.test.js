import assert from "node:assert/strict";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { test } from "node:test";

import WebSocket from "ws";

import { connect } from "../dist/logic.js";
import { join, ViewPool } from "../dist/remote.js";
import { startServer, until, VIEW } from "./support.js";

const newPool = () => new ViewPool({ make: () => ({}), activate() {}, park() {} });
const QUIET = { WebSocket, onError() {}, onRefusal() {}, onMissed() {}, onMissedInputs() {} };

/** A world with the players 1 and 2, and a logic that logs what it is told. */
async function start(t, server, world = "w", options = {}) {
  if (!options.since) {
    await server.send("PUT", world, { default_view: VIEW, tick_hz: 50, precision: 0.25, solid_walls: true });
    await server.send("POST", `${world}/batch`, { upsert: [1, 2].map((id) => ({ id, x: id, y: 0 })) });
  }
  const log = [];
  const logic = connect(`${server.url}/v1/worlds/${world}`, {
    ...QUIET,
    token: "secret",
    onConnect: (id) => log.push(`+${id}`),
    onInput: ({ from, seq, data }) => log.push(data === "throw" ? assert.fail() : `${from}.${seq} ${data}`),
    onDisconnect: (id) => log.push(`-${id}`),
    onMissedInputs: (id) => log.push(`missed ${id}`),
    ...options,
  });
  t.after(() => logic.stop());
  await until(() => logic.cursor);
  return { logic, log };
}

async function play(t, logic, id, options = {}) {
  const url = await logic.joinUrl(id, { may: ["move", "input"], max_step: 4 });
  const player = join(url, newPool(), { ...QUIET, ...options });
  t.after(() => player.stop());
  await until(() => player.observer);
  return player;
}

test("the logic gets each input once and in order, through its own breaks and the server's", async (t) => {
  const folder = await mkdtemp(`${tmpdir()}/aoi-`);
  const flags = ["--token=secret", "--data-dir", folder];
  const server = await startServer(t, ...flags);
  const first = await start(t, server);
  let isConnected;
  const player = await play(t, first.logic, 1, { onConnection: (it) => (isConnected = it) });
  for (const data of ["a", "throw", "b"]) player.input(data);
  await until(() => first.log.length === 3);
  first.logic.stop();
  await first.logic.done;
  assert.deepEqual(first.log, ["+1", "1.1 a", "1.3 b"]);

  player.input("c");
  const { log } = await start(t, server, "w", { since: first.logic.cursor });
  await until(() => log.includes("1.4 c"));
  // With its clock stopped, the server holds this one only in memory.
  await server.send("PUT", "w", { tick_hz: 0 });
  assert.equal(player.input("lost"), 5);
  await server.kill();
  await until(() => !isConnected);
  assert.equal(player.input("refused"), undefined);
  const again = await startServer(t, ...flags, "--listen", new URL(server.url).host);
  t.after(() => rm(folder, { recursive: true }));
  await until(() => isConnected);
  await again.send("PUT", "w", { tick_hz: 50 });
  player.input("d");
  await until(() => log.includes("1.6 d"));
  player.stop();
  await until(() => log.at(-1) === "-1");
  assert.deepEqual(
    log.filter((it) => it.length > 2),
    ["1.4 c", "missed 1", "1.6 d"],
  );
});

test("a logic that has fallen out of the history is told so, and who is there", async (t) => {
  const server = await startServer(t, "--history-ticks=2");
  const first = await start(t, server);
  const since = first.logic.cursor;
  let tick;
  const player = await play(t, first.logic, 2);
  player.input("old");
  await until(
    () =>
      first.log.length === 2 && (tick ??= parseInt(first.logic.cursor)) + 3 < parseInt(first.logic.cursor),
  );
  const { log } = await start(t, server, "w", { since });
  await until(() => log.length === 2);
  assert.deepEqual(log, ["missed null", "+2"]);
  await assert.rejects(connect(`${server.url}/v1/worlds/none`, QUIET).done, /no world/);
});

for (const binary of [true, false]) {
  test(`verdicts, patches, secrets, corrections and doors reach a player, binary ${binary}`, async (t) => {
    const server = await startServer(t);
    const [{ logic }, cellar] = [await start(t, server), await start(t, server, "cellar")];
    const [events, refusals] = [[], []];
    const hooks = { binary, onEvent: (it) => events.push(it), onRefusal: (it) => refusals.push(it) };
    const [ann, bob] = [await play(t, logic, 1, hooks), await play(t, logic, 2, { binary })];
    const pet = {
      id: 3,
      x: 1.1,
      y: 2,
      owner: 1,
      data: { name: "Rex the dog", hp: 9 },
      private: { mood: "hungry", age: 3 },
    };
    await logic.write({ upsert: [pet], update: [{ id: 1, private: { coins: 1, note: "a long one" } }] });
    await until(() => ann.entities.has(3));
    const odd = JSON.parse('{"hp":null,"__proto__":1}');
    await logic.write({
      update: [
        { id: 3, data_patch: odd, private_patch: { age: 4 } },
        { id: 1, private_patch: { coins: 2 } },
      ],
      emit: [{ to: [1], data: "yours" }],
    });
    await until(() => events.length && bob.entities.get(3)?.data && !bob.entities.get(3).data.hp);
    const seen = {
      id: 3,
      x: binary ? 1 : 1.1,
      y: 2,
      data: JSON.parse('{"name":"Rex the dog","__proto__":1}'),
    };
    assert.deepEqual(ann.entities.get(3), { ...seen, private: { mood: "hungry", age: 4 } });
    assert.deepEqual([bob.entities.get(3), bob.entities.get(1).private], [seen, undefined]);
    assert.deepEqual([ann.observer.private, events], [{ coins: 2, note: "a long one" }, [{ data: "yours" }]]);

    await logic.call("PUT", "/walls", { x: -2, y: -0.5, rows: ["@"] });
    ann.move({ x: 0.1, y: 0 });
    assert.deepEqual([ann.position.x, ann.observer.x], [0.1, 1]);
    await until(() => ann.observer.x !== 1);
    ann.move({ x: -3, y: 0 });
    await until(() => refusals.length);
    assert.deepEqual([ann.position.x, refusals[0].seq], [0.1, ann.observer.seq + 1]);
    await logic.write({ update: [{ id: 1, x: 50 }] });
    await until(() => ann.position.x === 50);

    await logic.dismiss(1, await cellar.logic.joinUrl(1, { may: ["input"] }));
    await until(() => ann.position?.x === 1 && ann.input("here"));
    await until(() => cellar.log.includes("1.1 here"));
    assert.deepEqual([[...ann.entities.keys()], ann.observer.private], [[2], undefined]);
    await cellar.logic.dismiss(1);
    await ann.done;
  });
}
