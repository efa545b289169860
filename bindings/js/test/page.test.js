import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { extname } from "node:path";
import { test } from "node:test";

import { chromium } from "playwright-core";

import { startServer, VIEW } from "./support.js";

const TYPES = { ".html": "text/html", ".js": "text/javascript", ".wasm": "application/wasm" };

test("the example page draws a live world, and the engine runs in the browser", async (t) => {
  const files = createServer(async ({ url }, response) => {
    const path = new URL(url, "http://localhost").pathname;
    const body = await readFile(`.${path}`).catch(() => undefined);
    response.writeHead(body ? 200 : 404, { "content-type": TYPES[extname(path)] ?? "text/plain" }).end(body);
  }).listen(0, "127.0.0.1");
  t.after(() => files.close());
  await once(files, "listening");
  const origin = `http://127.0.0.1:${files.address().port}`;

  const server = await startServer(t, "--token=secret", "--allow-origin", origin);
  await server.send("PUT", "w", {});
  await server.send("POST", "w/tick", {
    upsert: [
      { id: 1, x: 0, y: 0, view: VIEW },
      { id: 2, x: 6, y: 8 },
    ],
  });
  const { ticket } = await server.send("POST", "w/entities/1/ticket", {});

  const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath });
  t.after(() => browser.close());
  const page = await browser.newPage();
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
