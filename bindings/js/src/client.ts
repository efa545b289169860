// Keeps a pool in step with one observer's stream on an aoi-server. It needs no `init`.

import type { Emitted, Message, Refusal, Replica, Update } from "./messages.js";
import { Picture } from "./picture.js";
import type { ViewPool } from "./pool.js";
import { Smoother, type Pose } from "./smoothing.js";
import {
  Denial,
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
  /** Called when events for this client were dropped, with how many if that is known. By default that goes to `console.warn`. */
  onMissed?: (count: number | null) => void;
  /** Called when the game sends this client to another URL, which it then follows by itself. */
  onRedirect?: (url: string) => void;
  /** How far in the past `smooth` shows others. By default it is two ticks, and at least 100 ms. */
  delayMs?: number;
  /** Called when the server refuses a message. By default that goes to `console.warn`. */
  onRefusal?: (refusal: Refusal) => void;
  /** Called when the stream opens, and when it is lost. */
  onConnection?: (connected: boolean) => void;
  /** Called with each failure that will be tried again. By default the first in a row goes to `console.warn`. */
  onError?: (error: unknown) => void;
}

/** A stream that is being followed. */
export interface Follower<Id = number, D = unknown> {
  /**
   * Resolves when the observer no longer exists, when the game closes its sessions, or on `stop`. Rejects, and empties the pool, if trying again
   * would not help: the server refuses, another socket has replaced this one, the platform lacks a means to
   * connect, an id is too large, or a hook throws.
   */
  done: Promise<void>;
  stop(): void;
  /** What the observer sees. */
  readonly entities: ReadonlyMap<Id, Replica<Id, D>>;
  /** The observer itself, as the server last told it. */
  readonly observer: Replica<Id, D> | undefined;
  /** Where to draw one of `entities` in this frame, so that it glides from tick to tick. `now` is `Date.now()`. */
  smooth(id: Id, now?: number): Pose | undefined;
}

/** A URL, or a function that gives one for each connection. */
export type Address = string | (() => string | Promise<string>);

/** The server says something every two or three seconds, so this much silence is a dead connection. */
export const SILENCE_MS = 5_000;
/** A large message is waited for as if the network were as slow as this. */
const LEAST_BYTES_PER_MS = 10;
const ASKING_MS = 1_000;
const FIRST_RETRY_MS = 100;
const LAST_RETRY_MS = 1_500;

export function warnOfRefusal({ status, detail }: Refusal): void {
  console.warn(`aoi-engine: the server refused a message with ${status}: ${detail}`);
}

/** Waits longer after each failure in a row, and not as long as the other clients do. */
export function backOff(failures: number): Promise<void> {
  const delay = Math.min(FIRST_RETRY_MS * 2 ** failures, LAST_RETRY_MS);
  return new Promise((resume) => setTimeout(resume, delay * (0.5 + Math.random())));
}

export class Following<T, Id, D, E> {
  readonly #picture: Picture<T, Id, D>;
  readonly #smoother: Smoother<Id>;
  /** Where the game has sent it. That stands in for `address` until it is denied. */
  #redirect?: string;
  #since = "";
  /** Lets a socket's ticket resume after it has expired. */
  #extension?: string;
  #failures = 0;
  /** The last address that `address` gave, and whether this attempt has had to use it again. */
  #lastAddress?: string;
  #isReused = false;
  /** Whether the last attempt was denied. */
  #denied = false;
  #watchdog?: ReturnType<typeof setTimeout>;
  /** Ends the attempt that is under way. */
  #giveUp?: (error?: Error) => void;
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
    this.#smoother = new Smoother(options.delayMs);
  }

  start(): Follower<Id, D> {
    const picture = this.#picture;
    return {
      done: this.#run(),
      stop: () => this.stop(),
      entities: picture.entities,
      smooth: (id, now = Date.now()) => this.#smoother.pose(id, now),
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
      await backOff(this.#failures++);
    }
    try {
      // What it holds would otherwise stay on the screen, and never change again.
      if (this.#fatal) this.#empty();
      if (!this.#closed) this.#setConnected(false);
    } catch (error) {
      this.#fatal ??= { error };
    }
    if (this.#fatal) throw this.#fatal.error;
  }

  stop(): void {
    this.#stopped = true;
    this.#giveUp?.();
  }

  /** Lasts as long as one connection. Its handshake may hang too. */
  async #connect(): Promise<void> {
    const givenUp = new Promise<undefined>((resolve, reject) => {
      this.#giveUp = (error) => (error ? reject(error) : resolve(undefined));
    });
    try {
      const address = await Promise.race([this.#ask(), givenUp]);
      if (this.#stopped) return;
      this.#expect(0);
      this.#orEnd(() => (this.#connection = this.#open(String(address))));
      await Promise.race([this.#connection?.ended, givenUp]);
    } finally {
      clearTimeout(this.#watchdog);
      this.#connection?.close();
      this.#connection = undefined;
    }
  }

  /** If the function is slow to answer, as over a connection that has died, the last address is tried meanwhile. */
  async #ask(): Promise<string> {
    if (this.#redirect) return this.#redirect;
    if (typeof this.address === "string") return this.address;
    const [before, fresh] = [this.#lastAddress, Promise.resolve(this.address())];
    fresh.then((address) => (this.#lastAddress = address)).catch(() => {});
    let timer: ReturnType<typeof setTimeout> | undefined;
    const late = new Promise<undefined>((resolve) => {
      timer = setTimeout(() => resolve(undefined), before === undefined ? SILENCE_MS : ASKING_MS);
    });
    const address = await Promise.race([fresh, late]).finally(() => clearTimeout(timer));
    this.#isReused = address === undefined;
    const usable = address ?? this.#lastAddress;
    if (usable === undefined) throw new Error("the function that gives the URL has not answered");
    return usable;
  }

  #open(address: string): Connection {
    // A connection that was given up on may yet deliver something, long after its successor has.
    const whileCurrent = (step: () => void): void => {
      if (this.#connection === connection) this.#orEnd(step);
    };
    const listener: Listener = {
      opened: () => whileCurrent(() => ((this.#denied = false), this.#setConnected(true))),
      message: (message) => whileCurrent(() => this.#apply(message)),
      heard: () => whileCurrent(() => this.#expect(0)),
      renamed: (id) => whileCurrent(() => (this.#since = id)),
    };
    const since = this.#since && this.#extension ? `${this.#since}.${this.#extension}` : this.#since;
    const connection = /^wss?:/i.test(address)
      ? openSocket(address, since, { ...this.options, binary: this.binary }, listener)
      : openStream(address, this.#since, this.options.token, listener);
    return connection;
  }

  /** Gives the attempt up unless something arrives soon. */
  #expect(extraMs: number): void {
    clearTimeout(this.#watchdog);
    const giveUp = (): void => this.#giveUp?.(new Error("the server has fallen silent"));
    this.#watchdog = setTimeout(giveUp, SILENCE_MS + extraMs);
  }

  #apply({ type, id, body }: Message): void {
    if (type === "closed") {
      this.#close();
    } else if (type === "redirect") {
      this.#moveOn((body as { url: string }).url);
    } else if (type === "snapshot" || type === "diff") {
      const update = body as Update<Id, D, E>;
      this.#smooth(update);
      if (type === "snapshot") this.#picture.reset(update);
      else this.#picture.apply(update);
      this.#since = id ?? "";
      this.#failures = 0;
      if (update.missed !== undefined) {
        if (this.options.onMissed) this.options.onMissed(update.missed);
        else console.warn(`aoi-engine: ${update.missed ?? "some"} events were missed`);
      }
      for (const event of update.events ?? []) this.options.onEvent?.(event, update.tick);
      this.options.onTick?.(update.tick, this.#picture.observer);
    } else if (type === "alive") {
      const { extension, next_bytes = 0 } = body as { extension?: string; next_bytes?: number };
      this.#extension = extension;
      this.#expect(next_bytes / LEAST_BYTES_PER_MS);
      this.#failures = 0;
    } else if (type === "error") {
      const refusal = { ...(body as Refusal) };
      Reflect.deleteProperty(refusal, "type");
      (this.options.onRefusal ?? warnOfRefusal)(refusal);
    }
  }

  #smooth({ tick, entities, leave = [], enter = [], moved = [] }: Update<Id, D, E>): void {
    this.#smoother.startTick(tick, Date.now());
    if (entities) this.#smoother.clear();
    for (const id of leave) this.#smoother.forget(id);
    for (const list of [entities ?? enter, moved]) for (const entity of list) this.#smoother.place(entity);
  }

  #empty(): void {
    this.#smoother.clear();
    this.#picture.reset({});
  }

  /** Ends the connection at once, so that the `closed` which follows is not taken for the end. */
  #moveOn(url: string): void {
    const isSocket = this.#connection?.send !== undefined;
    this.#connection?.close();
    this.#connection = this.#extension = this.#lastAddress = undefined;
    this.#redirect = isSocket ? url.replace(/^http/i, "ws") : url;
    this.#since = "";
    this.#empty();
    this.options.onRedirect?.(url);
  }

  #close(): void {
    this.#empty();
    this.#closed = true;
    this.stop();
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
    const isDenial = error instanceof Denial;
    // A ticket that was fresh may have been overtaken by a restart, so a function gets a second chance.
    const mayMend = isDenial && typeof this.address !== "string" && (this.#isReused || !this.#denied);
    this.#denied = isDenial && !this.#isReused && !this.#redirect;
    if (mayMend) this.#redirect = undefined;
    if (isDenial && !mayMend && error.message.includes("entity was removed"))
      return this.#orEnd(() => this.#close());
    if (error instanceof Fatal && !mayMend) {
      this.#fatal = { error };
      return this.stop();
    }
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
