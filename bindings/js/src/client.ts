// Keeps a pool in step with one observer's stream on an aoi-server. It needs no `init`.

import type { ViewPool } from "./pool.js";
import type { Seen } from "./types.js";

/** The settings of `follow`. */
export interface FollowOptions<Id = number> {
  /** For servers and tools. Give a browser a ticket in the URL instead. */
  token?: string;
  /** Called after each event, with where the observer itself is. */
  onTick?: (tick: number, observer: Seen<Id> | undefined) => void;
  /** Called when the stream opens, and when it is lost. */
  onConnection?: (connected: boolean) => void;
}

/** A stream that is being followed. */
export interface Follower {
  /** Resolves when the observer no longer exists, or on `stop`. Rejects if the server refuses, or a hook throws. */
  done: Promise<void>;
  stop(): void;
}

interface Update<Id> {
  tick: number;
  observer?: Seen<Id>;
  entities: Seen<Id>[];
  leave: Id[];
  enter: Seen<Id>[];
}

/** The server pings every 15 seconds, so this much silence is a dead connection. */
const SILENCE_MS = 45_000;
const [FIRST_RETRY_MS, LAST_RETRY_MS] = [100, 5_000];

class Refusal extends Error {}

/** The fields of each event, until the connection ends or fails. */
async function* events(
  url: URL,
  token: string | undefined,
  stopped: AbortSignal,
  opened: () => void,
): AsyncGenerator<Record<string, string>> {
  const connection = new AbortController();
  const abort = (): void => connection.abort();
  let watchdog = setTimeout(abort, SILENCE_MS);
  stopped.addEventListener("abort", abort);
  try {
    const response = await fetch(url, {
      signal: connection.signal,
      headers: token ? { authorization: `Bearer ${token}` } : {},
    });
    if ([400, 401, 403, 404].includes(response.status))
      throw new Refusal(`the stream was refused: ${await response.text()}`);
    if (!response.ok || !response.body) return;
    opened();
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let [rest, chunk] = ["", await reader.read()]; !chunk.done; chunk = await reader.read()) {
      clearTimeout(watchdog);
      watchdog = setTimeout(abort, SILENCE_MS);
      const blocks = (rest + chunk.value).split("\n\n");
      rest = blocks.pop() ?? "";
      for (const block of blocks)
        yield Object.fromEntries(block.split("\n").map((line) => line.split(/: (.*)/s, 2)));
    }
  } catch (error) {
    if (error instanceof Refusal) throw error;
  } finally {
    clearTimeout(watchdog);
    stopped.removeEventListener("abort", abort);
    abort();
  }
}

/**
 * Follows `…/entities/{id}/stream`, and resumes after any break.
 * Give `url` as a function to fetch a fresh ticket for each connection.
 */
export function follow<T, Id>(
  url: string | (() => string | Promise<string>),
  pool: ViewPool<T, Id>,
  options: FollowOptions<Id> = {},
): Follower {
  const stopper = new AbortController();
  const run = async (): Promise<void> => {
    let [since, delay, connected] = ["", FIRST_RETRY_MS, false];
    const report = (now: boolean): void => {
      if (connected !== now) options.onConnection?.((connected = now));
    };
    while (!stopper.signal.aborted) {
      // Whoever hands out tickets may be down too.
      const address = typeof url === "string" ? url : await (async () => url())().catch(() => undefined);
      const target =
        address === undefined || stopper.signal.aborted
          ? undefined
          : new URL(address, globalThis.location?.href);
      if (since) target?.searchParams.set("since", since);
      for await (const { event, id, data } of target
        ? events(target, options.token, stopper.signal, () => report(true))
        : []) {
        if (event === "closed") return pool.reset([]);
        if (stopper.signal.aborted) return;
        if (event !== "snapshot" && event !== "diff") continue;
        const update = JSON.parse(data) as Update<Id>;
        if (event === "snapshot") pool.reset(update.entities);
        else pool.apply(update);
        [since, delay] = [id, FIRST_RETRY_MS];
        options.onTick?.(update.tick, update.observer);
      }
      report(false);
      if (!stopper.signal.aborted)
        await new Promise((resume) => setTimeout(resume, delay * (0.5 + Math.random())));
      delay = Math.min(2 * delay, LAST_RETRY_MS);
    }
  };
  return { done: run(), stop: () => stopper.abort() };
}
