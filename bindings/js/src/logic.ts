// `aoi-engine/logic`: a game's back end. It hears the players' inputs, and writes its verdicts.

import { backOff, SILENCE_MS } from "./client.js";
import type { SocketClass } from "./transports.js";

/** A player's message to the logic. `I` is the type of its `data`, which any player can forge. */
export interface Input<Id = number, I = unknown> {
  from: Id;
  seq: number;
  data: I;
}

/** An entity, or a change to one, with the fields of the server's JSON. */
export interface EntityFields<Id = number, D = unknown, P = unknown> {
  id: Id;
  x?: number;
  y?: number;
  data?: D | null;
  data_patch?: unknown;
  private?: P | null;
  private_patch?: unknown;
  [field: string]: unknown;
}

/** Changes that the next tick commits, all together or not at all. */
export interface Batch<Id = number, D = unknown, P = unknown> {
  remove?: Id[];
  upsert?: EntityFields<Id, D, P>[];
  /** As `upsert`, but an id that does not exist is skipped. */
  update?: EntityFields<Id, D, P>[];
  emit?: (({ to: Id[] } | { from: Id; range?: number } | { x: number; y: number; range?: number }) & {
    data: unknown;
  })[];
}

/** What a ticket allows. */
export interface Grant {
  may?: ("move" | "emit" | "input")[];
  max_step?: number | "unlimited";
  max_speed?: number;
  max_bytes?: number;
  seconds?: number;
}

/** The settings of `connect`. Hooks are called one at a time and in order, and each is awaited. */
export interface LogicOptions<Id = number, I = unknown> {
  token?: string;
  /** For a platform with no global one, such as Node 20: that of the package `ws`. */
  WebSocket?: SocketClass;
  /** An earlier `cursor`, to go on from there. */
  since?: string;
  /** Called for each entity that gains a socket that may act for it, and at the start for those that have one. */
  onConnect?: (id: Id) => unknown;
  onInput?: (input: Input<Id, I>, tick: number) => unknown;
  onDisconnect?: (id: Id) => unknown;
  /** Called if inputs may have been lost: those of one player, or with `null`, of any. By default it warns. */
  onMissedInputs?: (from: Id | null) => unknown;
  /** Called when a hook throws, and when the connection is lost and will be tried again. By default it warns. */
  onError?: (error: unknown) => void;
}

/** What the logic reads of a message on the world's socket. */
interface Report<Id, I> {
  type: string;
  tick: number;
  epoch?: number;
  missed?: null;
  connected?: Id[];
  missed_inputs?: Id[];
  inputs?: Input<Id, I>[];
  disconnected?: Id[];
}

/** Past this many ticks that wait for the hooks, the rest wait in the server's history. */
const MOST_WAITING = 1_000;
const REQUEST_MS = 30_000;

/** A request that the server refused. */
export class RefusedError extends Error {
  constructor(
    readonly status: number,
    detail: string,
  ) {
    super(detail);
  }
}

/** The logic of one world. `D` and `P` are the types of the entities' `data` and `private`. */
export class Logic<Id = number, I = unknown, D = unknown, P = unknown> {
  /** The entities for which `onConnect` was called last, and not `onDisconnect`. */
  readonly connected = new Set<Id>();
  /** Resolves on `stop`. Rejects if the server refuses the token, or has no such world. */
  readonly done: Promise<void>;
  /** The last tick whose hooks have run. */
  cursor?: string;
  readonly #url: string;
  readonly #options: LogicOptions<Id, I>;
  readonly #headers: Record<string, string>;
  #stopped = false;
  #hangUp?: () => void;
  #failures = 0;

  /** @internal */
  constructor(url: string, options: LogicOptions<Id, I>) {
    this.#url = url.replace(/^ws/i, "http").replace(/\/$/, "");
    this.#options = options;
    this.#headers = options.token ? { authorization: `Bearer ${options.token}` } : {};
    this.cursor = options.since;
    this.done = this.#run();
  }

  /** Calls a route of this world, such as `("PUT", "/walls", walls)`. It rejects with a `RefusedError`. */
  async call<T = unknown>(method: string, path: string, body?: unknown): Promise<T> {
    const signal = AbortSignal.timeout(REQUEST_MS);
    const request = { method, headers: this.#headers, body: JSON.stringify(body), signal };
    const response = await fetch(this.#url + path, request);
    const text = await response.text();
    if (!response.ok) throw new RefusedError(response.status, `${method} ${path || "/"}: ${text}`);
    return text ? JSON.parse(text) : (undefined as T);
  }

  /** Resolves once the server has stored it. */
  async write(batch: Batch<Id, D, P>): Promise<void> {
    await this.call("POST", "/batch", batch);
  }

  /** An entity as staged, or nothing if there is none. */
  entity(id: Id): Promise<(EntityFields<Id, D, P> & { x: number; y: number }) | undefined> {
    return this.call<EntityFields<Id, D, P> & { x: number; y: number }>("GET", pathOf(id)).catch((error) => {
      if (error instanceof RefusedError && error.message.includes("there is no entity")) return undefined;
      throw error;
    });
  }

  /** The URL, with a new ticket, at which a player joins as this entity. `origin` is where players reach the server. */
  async joinUrl(id: Id, grant: Grant, origin = new URL(this.#url).origin): Promise<string> {
    const { ticket } = await this.call<{ ticket: string }>("POST", `${pathOf(id)}/ticket`, grant);
    return `${origin.replace(/^http/i, "ws")}${new URL(this.#url).pathname}${pathOf(id)}/socket?ticket=${ticket}`;
  }

  /** Closes the entity's connections and voids its tickets. With `redirect`, its player joins there instead. */
  async dismiss(id: Id, redirect?: string): Promise<void> {
    const query = redirect ? `?redirect=${encodeURIComponent(redirect)}` : "";
    await this.call("DELETE", `${pathOf(id)}/sessions${query}`);
  }

  stop(): void {
    this.#stopped = true;
    this.#hangUp?.();
  }

  async #run(): Promise<void> {
    const Socket = this.#options.WebSocket ?? globalThis.WebSocket;
    if (!Socket)
      throw new Error("this platform has no WebSocket; give that of the package `ws` as an option");
    while (!this.#stopped) {
      try {
        // A socket is not told why it was refused, but a request is.
        const { epoch } = await this.call<{ epoch: number }>("GET", "");
        if (!this.#stopped) await this.#listen(Socket, epoch);
      } catch (error) {
        if (error instanceof RefusedError && [401, 403, 404].includes(error.status)) throw error;
        if (this.#failures === 0 || this.#options.onError) this.#report(error);
      }
      if (!this.#stopped) await backOff(this.#failures++);
    }
  }

  /** Lasts as long as one connection, and the hooks of all that it brought. */
  async #listen(Socket: SocketClass, epoch: number): Promise<void> {
    const since = this.cursor ? `&since=${this.cursor}` : "";
    const url = `${this.#url.replace(/^http/i, "ws")}/socket?observers=${since}`;
    const socket: WebSocket = Reflect.construct(Socket, [url, { headers: this.#headers }]);
    let [hooks, waiting, heardAt] = [Promise.resolve(), 0, Date.now()];
    let watchdog: ReturnType<typeof setInterval> | undefined;
    try {
      await new Promise<void>((resolve, reject) => {
        this.#hangUp = socket.onclose = () => resolve();
        socket.onerror = () => reject(new Error("the world's socket failed"));
        socket.onmessage = ({ data }) => {
          [heardAt, this.#failures] = [Date.now(), 0];
          if (++waiting > MOST_WAITING) return ((socket.onmessage = null), resolve());
          hooks = hooks.then(() => this.#take(JSON.parse(data), epoch)).then(() => void waiting--);
        };
        // A world that does not tick is silent, but it answers this.
        watchdog = setInterval(() => {
          if (Date.now() - heardAt > SILENCE_MS) reject(new Error("the server has fallen silent"));
          else if (socket.readyState === 1) socket.send('{"type":"observe"}');
        }, SILENCE_MS / 3);
      });
    } finally {
      clearInterval(watchdog);
      socket.onmessage = null;
      socket.close();
      await hooks;
    }
  }

  async #take(report: Report<Id, I>, epoch: number): Promise<void> {
    const { type, tick, connected = [], missed_inputs = [], inputs = [] } = report;
    if (this.#stopped || !["diffs", "snapshot", "resync"].includes(type)) return;
    const { onConnect, onInput, onDisconnect, onMissedInputs = warnOfLoss } = this.#options;
    // A snapshot lists all who are connected, and not the changes.
    const all = type === "diffs" ? undefined : new Set(connected);
    const lost = all ? Array.from(this.connected).filter((id) => !all.has(id)) : (report.disconnected ?? []);
    if (report.missed === null) await this.#guard(() => onMissedInputs(null));
    for (const id of connected.filter((id) => !this.connected.has(id))) {
      this.connected.add(id);
      await this.#guard(() => onConnect?.(id));
    }
    for (const id of missed_inputs) await this.#guard(() => onMissedInputs(id));
    for (const input of inputs) await this.#guard(() => onInput?.(input, tick));
    for (const id of lost) {
      this.connected.delete(id);
      await this.#guard(() => onDisconnect?.(id));
    }
    this.cursor = `${tick}@${report.epoch ?? epoch}`;
  }

  /** One player's odd input must not end the game for all. */
  async #guard(hook: () => unknown): Promise<void> {
    try {
      await hook();
    } catch (error) {
      this.#report(error);
    }
  }

  #report(error: unknown): void {
    if (this.#options.onError) this.#options.onError(error);
    else console.warn("aoi-engine:", error);
  }
}

const pathOf = (id: unknown): string => `/entities/${encodeURIComponent(String(id))}`;

function warnOfLoss(from: unknown): void {
  console.warn(`aoi-engine: inputs from ${JSON.stringify(from ?? "any player")} may have been lost`);
}

/** Listens to the world at `url`, as in `http://localhost:7070/v1/worlds/village`, and resumes after any break. */
export function connect<Id = number, I = unknown, D = unknown, P = unknown>(
  url: string,
  options: LogicOptions<Id, I> = {},
): Logic<Id, I, D, P> {
  return new Logic(url, options);
}
