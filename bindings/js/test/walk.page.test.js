import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { test } from "node:test";

import { chromium } from "playwright-core";

import { freePort, startProxy, startServer } from "./support.js";

const manual = readFileSync("../../docs/two-players.md", "utf8");
const block = (language) => manual.split("```" + language + "\n")[1].split("```")[0];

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
  const flags = ["--token", "secret", "--allow-origin", site];
  const { url, kill } = await startServer(t, ...flags);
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
  const proxy = await startProxy(t);
  const open = async (options) => {
    const page = await browser.newPage(options);
    page.setDefaultTimeout(60_000);
    page.on("pageerror", (error) => errors.push(error));
    await page.goto(site);
    await page.locator("#me[transform]").waitFor();
    return page;
  };
  const other = (page, state) => page.locator("[fill=crimson]").waitFor({ state });
  const x = async (page) => Number((await page.locator("#me").getAttribute("transform")).split(/[( ]/)[1]);

  const [walker, stayer] = [await open({ proxy: { server: proxy.server } }), await open()];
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
  const before = await x(walker);
  await walker.reload();
  await walker.locator("#me[transform]").waitFor();
  assert.equal(await x(walker), before);
  // This step is made while the network is cut, and arrives once the page has connected again.
  proxy.cut();
  await walker.keyboard.press("ArrowLeft");
  proxy.mend();
  const dots = (page) => page.locator("g:has([fill=crimson])");
  await walker.locator(`#me:not([transform^="translate(${before} "])`).waitFor();
  await stayer.locator(`g[transform^="translate(${await x(walker)} "]`).waitFor();
  assert.equal(await dots(stayer).count(), 1);

  const places = await Promise.all([walker, stayer].map(x));
  await kill();
  await startServer(t, ...flags, "--listen", new URL(url).host);
  for (const [index, page] of [walker, stayer].entries())
    await page.locator(`#me:not([transform^="translate(${places[index]} "])`).waitFor();
  await walkTo(50);
  assert.deepEqual([await dots(walker).count(), await dots(stayer).count()], [1, 1]);

  await walker.close();
  await other(stayer, "detached");
  assert.deepEqual(errors, []);
});
