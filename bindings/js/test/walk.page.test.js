import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { test } from "node:test";

import { chromium } from "playwright-core";

import { startServer } from "./support.js";

const manual = readFileSync("../../docs/two-players.md", "utf8");
const block = (language) => manual.split("```" + language + "\n")[1].split("```")[0];

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

test("the manual's walk leads from an empty folder to two players", async (t) => {
  const cwd = mkdtempSync(join(tmpdir(), "aoi-"));
  t.after(() => rmSync(cwd, { recursive: true }));
  // The first line builds what the suite has built already.
  const install = block("sh").replace(/.*\n/, "");
  execFileSync("sh", ["-ec", install], {
    cwd,
    env: { ...process.env, AOI: resolve("../.."), npm_config_offline: "true" },
  });

  const [folder, port] = [join(cwd, "meadow"), await freePort()];
  const site = `http://localhost:${port}`;
  const { url } = await startServer(t, "--token", "secret", "--allow-origin", site);
  const backEnd = block("js")
    .replaceAll("8000", port)
    .replace("7070/", `${new URL(url).port}/`);
  writeFileSync(join(folder, "server.mjs"), backEnd);
  writeFileSync(join(folder, "index.html"), block("html"));
  const game = spawn(process.execPath, ["server.mjs"], {
    cwd: folder,
    env: { ...process.env, AOI_TOKEN: "secret" },
    stdio: ["ignore", "pipe", "inherit"],
  });
  t.after(() => game.kill());
  await once(game.stdout, "data");

  const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath });
  t.after(() => browser.close());
  const errors = [];
  const open = async () => {
    const page = await browser.newPage();
    page.setDefaultTimeout(60_000);
    page.on("pageerror", (error) => errors.push(error));
    await page.goto(site);
    await page.locator("#me[transform]").waitFor();
    return page;
  };
  const other = (page, state) => page.locator("[fill=crimson]").waitFor({ state });
  const x = async (page) => Number((await page.locator("#me").getAttribute("transform")).split(/[( ]/)[1]);

  const [walker, stayer] = [await open(), await open()];
  /** Stops less than one step short of `distance`, or past it if coming back. */
  const walkTo = async (distance) => {
    const steps = Math.floor(((await x(stayer)) + distance - (await x(walker))) / 10);
    for (let step = 0; step < Math.abs(steps); step++) {
      const before = await walker.locator("#me").getAttribute("transform");
      await walker.keyboard.press(steps > 0 ? "ArrowRight" : "ArrowLeft");
      await walker.locator(`#me:not([transform="${before}"])`).waitFor();
    }
  };
  await Promise.all([other(walker, "visible"), other(stayer, "visible")]);
  for (const [distance, dots] of [
    [115, 1],
    [135, 0],
    [115, 0],
    [95, 1],
  ]) {
    await walkTo(distance);
    assert.equal(await walker.locator("[fill=crimson]").count(), dots, `at ${distance}`);
    await other(stayer, dots ? "visible" : "detached");
  }
  await walker.close();
  await other(stayer, "detached");
  assert.deepEqual(errors, []);
});
