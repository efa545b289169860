import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";

export const VIEW = { shape: "circle", radius: 10, band: 2 };

/** A real aoi-server on loopback, which ends with the test. */
export async function startServer(test, ...flags) {
  const env = { ...process.env, AOI_LISTEN: "127.0.0.1:0", AOI_LOG: "error" };
  const child = spawn(process.env.AOI_SERVER_BINARY, flags, { env, stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(child, "exit");
  const kill = () => (child.kill("SIGKILL"), exited);
  test.after(kill);
  const [line] = await once(createInterface(child.stdout), "line");
  const url = line.replace("listening on ", "");
  const send = async (method, path, body) => {
    const response = await fetch(`${url}/v1/worlds/${path}`, {
      method,
      body: JSON.stringify(body),
      headers: { authorization: "Bearer secret" },
    });
    if (!response.ok) throw new Error(await response.text());
    return response.json();
  };
  return { url, send, kill };
}

/** An HTTP server on loopback, which ends with the test. Gives its URL. */
export async function serve(test, handler) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  test.after(() => server.close().closeAllConnections());
  await once(server, "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

/** Replaces globals until the test ends, to stand for another platform. */
export function setGlobals(test, values) {
  for (const [name, value] of Object.entries(values)) {
    const original = globalThis[name];
    test.after(() => (globalThis[name] = original));
    globalThis[name] = value;
  }
}

export async function until(condition) {
  for (let tries = 0; !condition(); tries++) {
    if (tries > 6000) throw new Error(`it never became true: ${condition}`);
    await setTimeout(10);
  }
}

/** Numbers from 0 up to 1, the same for each seed. */
export function random(seed) {
  return () => (seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) / 2 ** 32;
}
