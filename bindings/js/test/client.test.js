import assert from "node:assert/strict";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";

import { follow, ViewPool } from "../dist/index.js";
import { serve, setGlobals, startServer, until, VIEW } from "./support.js";

const at = (id, x) => ({ id, x, y: 0 });

test("a pool stays in step through a restart and through a new world", async (t) => {
  const folder = await mkdtemp(join(tmpdir(), "aoi-"));
  let server = await startServer(t, "--token=secret", "--data-dir", folder);
  t.after(() => rm(folder, { recursive: true }));
  const found = async (upsert) => {
    await server.send("PUT", "w", {});
    await server.send("POST", "w/tick", { upsert: [{ ...at(1, 0), view: VIEW }, ...upsert] });
  };
  await found([at(2, 5), at(3, 6)]);

  let [reachable, activations] = [true, 0];
  const pool = new ViewPool({
    make: () => ({}),
    activate: (object, entity) => (activations++, Object.assign(object, entity)),
    update: Object.assign,
    park() {},
  });
  const url = async () => {
    assert.ok(reachable);
    return `${server.url}/v1/worlds/w/entities/1/stream?ticket=${(await server.send("POST", "w/entities/1/ticket", {})).ticket}`;
  };
  const follower = follow(url, pool, { onError() {} });
  t.after(follower.stop);
  const holds = (text) =>
    until(
      () =>
        pool
          .ids()
          .sort()
          .map((id) => `${id}@${pool.get(id).x}`)
          .join(" ") === text,
    );
  await holds("2@5 3@6");

  reachable = false;
  await server.kill();
  server = await startServer(t, "--token=secret", "--data-dir", folder);
  await server.send("POST", "w/tick", { upsert: [at(2, 11), at(3, 50), at(4, 1)] });
  reachable = true;
  await holds("2@11 4@1");
  assert.equal(activations, 3);

  await server.kill();
  server = await startServer(t, "--token=secret");
  await found([at(4, 2), at(5, 3)]);
  await holds("4@2 5@3");

  await server.send("POST", "w/tick", { remove: [1] });
  await follower.done;
  assert.deepEqual(pool.ids(), []);
});

test("a refusal ends it with the reason", async (t) => {
  const server = await startServer(t, "--token=secret");
  await assert.rejects(
    follow(`${server.url}/v1/worlds/w/entities/1/stream`, new ViewPool({})).done,
    /needs a valid token/,
  );
});

const plainPool = () => new ViewPool({ make: () => ({}), activate() {}, park() {} });

test("a platform that cannot stream is told so", async (t) => {
  const url = await serve(t, (_, response) => response.end());
  for (const fetch of [undefined, async () => ({ ok: true, status: 200 })]) {
    await t.test(String(fetch), async (t) => {
      setGlobals(t, { fetch });
      await assert.rejects(follow(url, plainPool()).done, /this platform.* fetch.*ws:/);
    });
  }
});

test("failures are reported while it tries again, and 204 ends it", async (t) => {
  setGlobals(t, { TextDecoderStream: undefined });
  const statuses = [503, 200, 204];
  const url = await serve(t, (_, response) =>
    response.writeHead(statuses.shift()).end('event: snapshot\ndata: {"tick":7,"entities":[]}\n\n'),
  );
  const log = [];
  await follow(url, plainPool(), {
    onError: (error) => log.push(error.message),
    onTick: (tick) => log.push(tick),
  }).done;
  assert.deepEqual(log, ["the server answered 503", 7]);
});

test("a hook that throws ends it", async (t) => {
  const url = await serve(t, (_, response) => response.write('event: diff\ndata: {"tick":1}\n\n'));
  await assert.rejects(follow(url, plainPool(), { onTick: () => assert.fail("mine") }).done, /mine/);
});

test("ids that JavaScript would round are refused", async (t) => {
  const server = await startServer(t);
  await server.send("PUT", "w", { default_view: VIEW });
  const upsert = [1n, 2n ** 53n, 2n ** 53n + 1n].map((id) => `{"id":${id},"x":0,"y":0}`);
  await fetch(`${server.url}/v1/worlds/w/tick`, { method: "POST", body: `{"upsert":[${upsert}]}` });
  const pool = plainPool();
  await assert.rejects(follow(`${server.url}/v1/worlds/w/entities/1/stream`, pool).done, /"ids":"string"/);
  assert.deepEqual(pool.ids(), []);
});

test("a stream resumes from an id that came with no event, whatever its line ends", async (t) => {
  const asked = [];
  const url = await serve(t, (request, response) => {
    if (asked.push(request.url) > 1) return response.writeHead(204).end();
    response.end('event: snapshot\r\nid: 7@1\r\ndata: {"tick":7,"entities":[]}\r\n\r\nid: 7@1.later\r\n\r\n');
  });
  const ticks = [];
  await follow(url, plainPool(), { onTick: (tick) => ticks.push(tick) }).done;
  assert.deepEqual([ticks, decodeURIComponent(asked[1])], [[7], "/?since=7@1.later"]);
});
