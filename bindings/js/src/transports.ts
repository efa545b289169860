// One connection to an observer's stream: by server-sent events, or by a WebSocket.

import { Decoder } from "./compact.js";
import type { Message } from "./messages.js";
import { createParser } from "./parse.js";

/** A failure that trying again would not mend. */
export class Fatal extends Error {}

/** The server refused the credentials, or has no such world or entity. A fresh ticket may mend that. */
export class Denial extends Fatal {}

export interface Listener {
  /** The connection is open. */
  opened(): void;
  /** Something arrived, if only a ping. */
  heard(): void;
  /** A stream gave the id to resume from, without an event. */
  renamed(id: string): void;
  message(message: Message): void;
}

export interface Connection {
  /** Resolves when the other side or `close` ends it, and rejects if it fails. */
  ended: Promise<void>;
  close(): void;
  /** Only a socket has it. Gives whether the socket was open. */
  send?(data: string | ArrayBuffer): boolean;
}

/** The browser's `WebSocket`, or a class like it, such as that of the package `ws`. */
export type SocketClass = new (url: string) => unknown;

/** Closing does not wait for `work`: a dead peer never answers, and Node may leave an aborted read pending. */
function connect(work: Promise<void>, abort: () => void): Connection {
  let close = abort;
  const ended = new Promise<void>((resolve, reject) => {
    close = () => (resolve(), abort());
    work.then(resolve, reject);
  });
  return { ended, close };
}

function requireGlobals(names: string[], advice: string): void {
  const missing = names.find((name) => !Reflect.get(globalThis, name));
  if (missing) throw new Fatal(`this platform has no ${missing}; ${advice}`);
}

const DENIALS = [401, 403, 404];
const REPLACED = 4000;
const USE_A_SOCKET = "give `follow` the ws: or wss: URL of a socket";

export function openStream(
  address: string,
  since: string,
  token: string | undefined,
  listener: Listener,
): Connection {
  requireGlobals(["fetch", "AbortController", "TextDecoder", "URL"], USE_A_SOCKET);
  const url = new URL(address, globalThis.location?.href);
  if (since) url.searchParams.set("since", since);
  const connection = new AbortController();

  const read = async (): Promise<void> => {
    const response = await fetch(url, {
      signal: connection.signal,
      headers: token ? { authorization: `Bearer ${token}` } : {},
    });
    if ([400, ...DENIALS].includes(response.status))
      throw new Denial(`the stream was refused: ${await response.text()}`);
    if (response.status === 204) return listener.message({ type: "closed", body: {} });
    if (!response.ok) throw new Error(`the server answered ${response.status}`);
    if (!response.body?.getReader) throw new Fatal(`this platform's fetch cannot stream; ${USE_A_SOCKET}`);
    listener.opened();

    const reader = response.body.getReader();
    const decoder = new TextDecoder();
    let id: string | undefined;
    const parser = createParser({
      onId: (next) => (id = next),
      onEvent({ event = "message", data }) {
        listener.message({ type: event, id, body: JSON.parse(data) });
        id = undefined;
      },
    });
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      listener.heard();
      parser.feed(decoder.decode(chunk.value, { stream: true }));
      if (id !== undefined) listener.renamed(id);
      id = undefined;
    }
  };
  return connect(read(), () => connection.abort());
}

/** A socket is not told why it was refused, but a plain request for its URL is. */
async function explainFailure(address: string): Promise<Error> {
  try {
    const response = await fetch(address.replace(/^ws/i, "http"), { signal: AbortSignal.timeout(2_000) });
    const problem = await response.text();
    if (DENIALS.includes(response.status) && response.headers.get("content-type")?.includes("problem+json"))
      return new Denial(`the socket was refused: ${problem}`);
  } catch {
    // The server is down, or the platform has no fetch.
  }
  return new Error("the socket failed");
}

export function openSocket(
  address: string,
  since: string,
  options: { token?: string; WebSocket?: SocketClass; binary: boolean },
  listener: Listener,
): Connection {
  if (!options.WebSocket)
    requireGlobals(["WebSocket"], "give the option `WebSocket`, such as that of the package `ws`");
  if (options.token) throw new Fatal("a WebSocket cannot send `token`; put a ticket in its URL");
  // Not every platform that has sockets has `URL`.
  const [path, query = ""] = address.split(/\?(.*)/s);
  const ours = ["resume=true", options.binary && "format=compact", since && `since=${since}`].filter(Boolean);
  const isOurs = (pair: string): boolean =>
    ours.some((it) => String(it).startsWith(`${pair.split("=")[0]}=`));
  const pairs = [...query.split("&").filter((pair) => pair && !isOurs(pair)), ...ours];
  const url = `${path}?${pairs.join("&")}`;

  const socket = new (options.WebSocket ?? WebSocket)(url) as WebSocket;
  socket.binaryType = "arraybuffer";
  const decoder = new Decoder();
  const ended = new Promise<void>((resolve, reject) => {
    let hasOpened = false;
    socket.onopen = () => ((hasOpened = true), listener.opened());
    // Some platforms follow an error with a close, and some do not.
    let hasFailed = false;
    socket.onerror = () => {
      hasFailed = true;
      if (hasOpened) reject(new Error("the socket failed"));
      else void explainFailure(url).then(reject);
    };
    socket.onclose = ({ code }) => {
      if (code === REPLACED) reject(new Fatal("another socket now acts for this entity"));
      else if (!hasFailed) resolve();
    };
    socket.onmessage = ({ data }) => {
      try {
        const body = typeof data === "string" ? JSON.parse(data) : undefined;
        const message: Message = body ? { type: body.type, id: body.id, body } : decoder.decode(data);
        listener.heard();
        listener.message(message);
      } catch (error) {
        // What follows a message that could not be read may rest on it.
        socket.onmessage = null;
        reject(error);
      }
    };
  });
  const send = (data: string | ArrayBuffer): boolean => socket.readyState === 1 && (socket.send(data), true);
  return { ...connect(ended, () => socket.close()), send };
}
