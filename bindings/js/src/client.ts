// Keeps a pool in step with one observer's stream on an aoi-server. It needs no `init`.

import type { Emitted, Message, Refusal, Replica, Update } from "./messages.js";
import { Picture } from "./picture.js";
import type { ViewPool } from "./pool.js";
import {
  Fatal,
  openSocket,
  openStream,
  type Connection,
  type Listener,
  type SocketClass,
} from "./transports.js";

/** The settings of `follow`. `D` is the type of the entities' `data`, and `E` that of the events'. */
export interface FollowOptions<Id = number, D = unknown, E = unknown> {
  /** For servers and tools. Give a browser a ticket in the URL instead. */
  token?: string;
  /** For a platform with no global one, such as Node 20: that of the package `ws`. */
  WebSocket?: SocketClass;
  /** Called after each snapshot and diff, with the observer itself. */
  onTick?: (tick: number, observer: Replica<Id, D> | undefined) => void;
  /** Called with each one-off event, once the pool has had its tick. */
  onEvent?: (event: Emitted<Id, E>, tick: number) => void;
  /** Called when the server refuses a move or an event. By default that goes to `console.warn`. */
  onRefusal?: (refusal: Refusal) => void;
  /** Called when the stream opens, and when it is lost. */
  onConnection?: (connected: boolean) => void;
  /** Called with each failure that will be tried again. By default the first in a row goes to `console.warn`. */
  onError?: (error: unknown) => void;
}

/** A stream that is being followed. */
export interface Follower<Id = number, D = unknown> {
  /**
   * Resolves when the observer no longer exists, or on `stop`. Rejects if trying again would not help: the
   * server refuses, the platform lacks a means to connect, an id is too large, or a hook throws.
   */
  done: Promise<void>;
  stop(): void;
  /** What the observer sees. */
  readonly entities: ReadonlyMap<Id, Replica<Id, D>>;
  /** The observer itself, as the server last told it. */
  readonly observer: Replica<Id, D> | undefined;
}

/** A URL, or a function that gives one for each connection. */
export type Address = string | (() => string | Promise<string>);

/** The server pings a stream every 15 seconds, so this much silence is a dead connection. */
const SILENCE_MS = 45_000;
const FIRST_RETRY_MS = 100;
const LAST_RETRY_MS = 5_000;

export class Following<T, Id, D, E> {
  readonly #picture: Picture<T, Id, D>;
  #since = "";
  /** Lets a socket's ticket resume after it has expired. */
  #extension?: string;
  #failures = 0;
  #connected = false;
  #stopped = false;
  /** The observer no longer exists, which is no loss of the connection. */
  #closed = false;
  #connection?: Connection;
  /** What ended it, if that was a failure. */
  #fatal?: { error: unknown };

  constructor(
    readonly address: Address,
    pool: ViewPool<T, Id, Replica<Id, D>>,
    readonly options: FollowOptions<Id, D, E>,
    readonly binary = false,
  ) {
    this.#picture = new Picture(pool);
  }

  start(): Follower<Id, D> {
    const picture = this.#picture;
    return {
      done: this.#run(),
      stop: () => this.stop(),
      entities: picture.entities,
      get observer() {
        return picture.observer;
      },
    };
  }

  /** Gives whether it was sent. */
  send(data: string | ArrayBuffer): boolean {
    return this.#connection?.send?.(data) ?? false;
  }

  async #run(): Promise<void> {
    while (!this.#stopped) {
      await this.#connect().catch((error) => this.#failed(error));
      if (this.#stopped) break;
      this.#setConnected(false);
      const delay = Math.min(FIRST_RETRY_MS * 2 ** this.#failures++, LAST_RETRY_MS);
      await new Promise((resume) => setTimeout(resume, delay * (0.5 + Math.random())));
    }
    if (this.#fatal) throw this.#fatal.error;
    if (!this.#closed) this.#setConnected(false);
  }

  stop(): void {
    this.#stopped = true;
    this.#connection?.close();
  }

  /** Lasts as long as one connection. */
  async #connect(): Promise<void> {
    // Whoever hands out tickets may be down too.
    const address = String(typeof this.address === "string" ? this.address : await this.address());
    if (this.#stopped) return;

    let watchdog: ReturnType<typeof setTimeout> | undefined;
    const listener: Listener = {
      opened: () => this.#orEnd(() => this.#setConnected(true)),
      message: (message) => this.#orEnd(() => this.#apply(message)),
      heard: () => {
        clearTimeout(watchdog);
        watchdog = setTimeout(() => this.#connection?.close(), SILENCE_MS);
      },
    };
    this.#orEnd(() => {
      if (/^wss?:/i.test(address)) {
        const since = this.#since && this.#extension ? `${this.#since}.${this.#extension}` : this.#since;
        this.#connection = openSocket(address, since, { ...this.options, binary: this.binary }, listener);
        return;
      }
      this.#connection = openStream(address, this.#since, this.options.token, listener);
      listener.heard();
    });
    try {
      await this.#connection?.ended;
    } finally {
      clearTimeout(watchdog);
      this.#connection?.close();
    }
  }

  #apply({ type, id, body }: Message): void {
    if (type === "closed") {
      this.#picture.reset({});
      this.#closed = true;
      this.stop();
    } else if (type === "snapshot" || type === "diff") {
      const update = body as Update<Id, D, E>;
      if (type === "snapshot") this.#picture.reset(update);
      else this.#picture.apply(update);
      this.#since = id ?? "";
      this.#failures = 0;
      for (const event of update.events ?? []) this.options.onEvent?.(event, update.tick);
      this.options.onTick?.(update.tick, this.#picture.observer);
    } else if (type === "alive") {
      this.#extension = (body as { extension?: string }).extension;
      this.#failures = 0;
    } else if (type === "error") {
      const { status, detail } = body as Refusal;
      if (this.options.onRefusal) this.options.onRefusal({ status, detail });
      else console.warn(`aoi-engine: the server refused a message with ${status}: ${detail}`);
    }
  }

  #setConnected(connected: boolean): void {
    if (this.#connected !== connected) this.options.onConnection?.((this.#connected = connected));
  }

  /** Runs a step whose failure is not the network's, and so is final. */
  #orEnd(step: () => void): void {
    try {
      if (!this.#stopped) step();
    } catch (error) {
      this.#fatal = { error };
      this.stop();
    }
  }

  #failed(error: unknown): void {
    if (this.#stopped) return;
    if (error instanceof Fatal) throw error;
    if (this.options.onError) this.options.onError(error);
    else if (this.#failures === 0)
      console.warn("aoi-engine: the stream failed, and will be tried again:", String(error));
  }
}

/**
 * Follows `…/entities/{id}/stream`, or the `ws:` or `wss:` URL of `…/entities/{id}/socket`, and resumes after any
 * break. Give `url` as a function to fetch a fresh ticket for each connection.
 */
export function follow<T, Id, D = unknown, E = unknown>(
  url: Address,
  pool: ViewPool<T, Id, Replica<Id, D>>,
  options: FollowOptions<Id, D, E> = {},
): Follower<Id, D> {
  return new Following(url, pool, options).start();
}
