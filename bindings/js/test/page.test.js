import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFile } from "node:fs/promises";
import { extname } from "node:path";
import { test } from "node:test";

import { chromium } from "playwright-core";

import { serve, startServer, VIEW } from "./support.js";

const TYPES = { ".html": "text/html", ".js": "text/javascript", ".wasm": "application/wasm" };

const serveFiles = (t) =>
  serve(t, async ({ url }, response) => {
    const path = new URL(url, "http://localhost").pathname;
    const body = await readFile(`.${path}`).catch(() => undefined);
    response.writeHead(body ? 200 : 404, { "content-type": TYPES[extname(path)] ?? "text/plain" }).end(body);
  });

async function openPage(t) {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath });
  t.after(() => browser.close());
  return browser.newPage();
}

test("the example page draws a live world, and the engine runs in the browser", async (t) => {
  const origin = await serveFiles(t);

  const server = await startServer(t, "--token=secret", "--allow-origin", origin);
  await server.send("PUT", "w", {});
  await server.send("POST", "w/tick", {
    upsert: [
      { id: 1, x: 0, y: 0, view: VIEW },
      { id: 2, x: 6, y: 8 },
    ],
  });
  const { ticket } = await server.send("POST", "w/entities/1/ticket", {});

  const page = await openPage(t);
  await page.goto(
    `${origin}/example/index.html?${new URLSearchParams({ server: server.url, world: "w", id: 1, ticket })}`,
  );
  const isInked = (x, y) =>
    page.evaluate(
      ([x, y]) =>
        document
          .querySelector("canvas")
          .getContext("2d")
          .getImageData(400 + 10 * x, 260 + 10 * y, 1, 1).data[3] > 0,
      [x, y],
    );
  await page.getByText("Tick 1: 1 sees 1").waitFor();
  assert.ok(await isInked(6, 8));

  await server.send("POST", "w/tick", { upsert: [{ id: 2, x: -11, y: 0 }] });
  await page.getByText("Tick 2: 1 sees 1").waitFor();
  assert.deepEqual([await isInked(6, 8), await isInked(-11, 0)], [false, true]);

  const enters = await page.evaluate(async (view) => {
    const { init, World } = await import("/dist/index.js");
    await init();
    const world = new World({ default_view: view });
    world.insert([
      { id: 1, x: 0, y: 0 },
      { id: 2, x: 6, y: 8 },
    ]);
    return world.tick().length;
  }, VIEW);
  assert.equal(enters, 2);
});

test("with no fetch, a pool follows a WebSocket, and starts afresh after a break", async (t) => {
  const page = await openPage(t);
  const at = (id, x) => ({ id, x, y: 0 });
  const connections = [
    [
      { type: "snapshot", tick: 1, entities: [at(2, 5), at(3, 6)] },
      { type: "diff", tick: 2, leave: [3], gone: [], enter: [at(4, 1)], moved: [at(2, 7)] },
    ],
    [
      { type: "snapshot", tick: 5, entities: [at(4, 2)] },
      { type: "closed", tick: 6 },
    ],
  ];
  await page.routeWebSocket(/socket/, (socket) => {
    for (const message of connections.shift()) socket.send(JSON.stringify(message));
    void socket.close();
  });
  await page.goto(`${await serveFiles(t)}/package.json`);

  const log = await page.evaluate(async () => {
    const { follow, ViewPool } = await import("/dist/index.js");
    for (const name of ["fetch", "AbortController", "TextDecoder"]) globalThis[name] = undefined;
    const pool = new ViewPool({
      make: () => ({}),
      activate: Object.assign,
      update: Object.assign,
      park() {},
    });
    const log = [];
    const onTick = (tick) => log.push(`${tick}: ${pool.active().map(([id, { x }]) => `${id}@${x}`)}`);
    await follow(`ws://${location.host}/socket`, pool, { onTick }).done;
    return [...log, pool.ids().length];
  });
  assert.deepEqual(log, ["1: 2@5,3@6", "2: 2@7,4@1", "5: 4@2", 0]);
});
