import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { connect, createServer as createTcpServer } from "node:net";
import { createInterface } from "node:readline";
import { Transform } from "node:stream";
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

/**
 * A SOCKS5 proxy to loopback alone, which ends with the test. `cut` makes every connection fall silent for good,
 * and leaves new ones unanswered until `mend`. `reset` closes them all. Each way, it holds bytes up for
 * `lagMs` and up to half as long again.
 */
export async function startProxy(test, lagMs = 0) {
  const next = random(1);
  const lag = () => {
    let last = Promise.resolve();
    const stream = new Transform({
      transform(chunk, _, done) {
        last = Promise.all([last, setTimeout(lagMs * (1 + next() / 2))]).then(() => stream.push(chunk));
        done();
      },
      flush: (done) => last.then(() => done()),
    });
    return stream;
  };
  const pairs = new Set();
  let isCut = false;
  const server = createTcpServer(async (near) => {
    const pair = [near.on("error", () => {})];
    pairs.add(pair);
    const read = () => new Promise((resolve) => near.once("data", resolve));
    await read();
    near.write(Buffer.from([5, 0]));
    const request = await read();
    const host = request[3] === 1 ? request.subarray(4, 8).join(".") : String(request.subarray(5, -2));
    if (!["127.0.0.1", "localhost"].includes(host)) return void near.destroy();
    const far = connect(request.readUInt16BE(request.length - 2), "127.0.0.1");
    pair.push(far.on("error", () => near.destroy()));
    far.on("connect", () => {
      near.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
      if (!isCut) near.pipe(lag()).pipe(far).pipe(lag()).pipe(near);
    });
  }).listen(0, "127.0.0.1");
  const reset = () => pairs.forEach((pair) => pair.forEach((socket) => socket.destroy()));
  test.after(() => (reset(), server.close()));
  await once(server, "listening");
  const cut = () => {
    isCut = true;
    pairs.forEach((pair) => pair.forEach((socket) => socket.unpipe()));
  };
  return { server: `socks5://127.0.0.1:${server.address().port}`, cut, mend: () => (isCut = false), reset };
}

export async function freePort() {
  const server = createTcpServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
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
