// One connection to an observer's stream: by server-sent events, or by a WebSocket.

/** An event of the stream. */
export interface Message {
  type: string;
  /** What to resume from, if the transport can. */
  id?: string;
  body: unknown;
}

/** A failure that trying again would not mend. */
export class Fatal extends Error {}

export interface Listener {
  /** The connection is open. */
  opened(): void;
  /** Something arrived, if only a ping. */
  heard(): void;
  message(message: Message): void;
}

export interface Connection {
  /** Resolves when the other side or `close` ends it, and rejects if it fails. */
  ended: Promise<void>;
  close(): void;
}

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
    if ([400, 401, 403, 404].includes(response.status))
      throw new Fatal(`the stream was refused: ${await response.text()}`);
    if (response.status === 204) return listener.message({ type: "closed", body: {} });
    if (!response.ok) throw new Error(`the server answered ${response.status}`);
    if (!response.body?.getReader) throw new Fatal(`this platform's fetch cannot stream; ${USE_A_SOCKET}`);
    listener.opened();

    const reader = response.body.getReader();
    const decoder = new TextDecoder();
    let rest = "";
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      listener.heard();
      const blocks = (rest + decoder.decode(chunk.value, { stream: true })).split("\n\n");
      rest = blocks.pop() ?? "";
      for (const block of blocks) {
        const { event, id, data } = Object.fromEntries(
          block.split("\n").map((line) => line.split(/: (.*)/s, 2)),
        );
        if (event && data) listener.message({ type: event, id, body: JSON.parse(data) });
      }
    }
  };
  return connect(read(), () => connection.abort());
}

export function openSocket(address: string, token: string | undefined, listener: Listener): Connection {
  requireGlobals(["WebSocket"], "set `globalThis.WebSocket`, or use the http: URL of a stream");
  if (token) throw new Fatal("a WebSocket cannot send `token`; put a ticket in its URL");
  const socket = new WebSocket(address);
  const ended = new Promise<void>((resolve, reject) => {
    socket.onopen = () => listener.opened();
    socket.onerror = () => reject(new Error("the socket failed"));
    socket.onclose = () => resolve();
    socket.onmessage = ({ data }) => {
      try {
        const body = JSON.parse(data);
        listener.message({ type: body.type, body });
      } catch (error) {
        reject(error);
      }
    };
  });
  return connect(ended, () => socket.close());
}
