// Keeps a pool in step with one observer's stream on an aoi-server. It needs no `init`.

import type { ViewPool } from "./pool.js";
import { Fatal, openSocket, openStream, type Connection, type Listener, type Message } from "./transports.js";
import type { Seen } from "./types.js";

/** The settings of `follow`. */
export interface FollowOptions<Id = number> {
  /** For servers and tools. Give a browser a ticket in the URL instead. */
  token?: string;
  /** Called after each event, with where the observer itself is. */
  onTick?: (tick: number, observer: Seen<Id> | undefined) => void;
  /** Called when the stream opens, and when it is lost. */
  onConnection?: (connected: boolean) => void;
  /** Called with each failure that will be tried again. By default the first in a row goes to `console.warn`. */
  onError?: (error: unknown) => void;
}

/** A stream that is being followed. */
export interface Follower {
  /**
   * Resolves when the observer no longer exists, or on `stop`. Rejects if trying again would not help: the
   * server refuses, the platform lacks a means to connect, an id is too large, or a hook throws.
   */
  done: Promise<void>;
  stop(): void;
}

interface Update<Id> {
  tick: number;
  observer?: Seen<Id>;
  entities?: Seen<Id>[];
  leave?: Id[];
  gone?: Id[];
  enter?: Seen<Id>[];
  moved?: Seen<Id>[];
}

type Address = string | (() => string | Promise<string>);

/** The server pings a stream every 15 seconds, so this much silence is a dead connection. */
const SILENCE_MS = 45_000;
const FIRST_RETRY_MS = 100;
const LAST_RETRY_MS = 5_000;

/** JSON.parse rounds a larger id, and so would take two entities for one. */
function refuseRoundedIds<Id>({ entities, enter }: Update<Id>): void {
  if ((entities ?? enter)?.some(({ id }) => typeof id === "number" && !Number.isSafeInteger(id)))
    throw new Error('an id is 2^53 or more, which JavaScript rounds; make the world with "ids":"string"');
}

class Following<T, Id> {
  #since = "";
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
    readonly pool: ViewPool<T, Id>,
    readonly options: FollowOptions<Id>,
  ) {}

  async run(): Promise<void> {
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
      // A page is not told of a socket's pings, so silence there means nothing.
      if (/^wss?:/i.test(address))
        return void (this.#connection = openSocket(address, this.options.token, listener));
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
      this.pool.reset([]);
      this.#closed = true;
      this.stop();
    } else if (type === "snapshot" || type === "diff") {
      const update = body as Update<Id>;
      refuseRoundedIds(update);
      if (type === "snapshot") this.pool.reset(update.entities ?? []);
      else this.pool.apply(update);
      this.#since = id ?? "";
      this.#failures = 0;
      this.options.onTick?.(update.tick, update.observer);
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
 * Follows `…/entities/{id}/stream`, or a `ws:` or `wss:` URL that sends the same events, and resumes after any
 * break. Give `url` as a function to fetch a fresh ticket for each connection.
 */
export function follow<T, Id>(
  url: Address,
  pool: ViewPool<T, Id>,
  options: FollowOptions<Id> = {},
): Follower {
  const following = new Following(url, pool, options);
  return { done: following.run(), stop: () => following.stop() };
}
