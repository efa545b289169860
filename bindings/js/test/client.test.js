import assert from "node:assert/strict";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";

import { follow, ViewPool } from "../dist/index.js";
import { startServer, until, VIEW } from "./support.js";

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
  const follower = follow(url, pool);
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
