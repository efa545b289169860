// Where to draw others between ticks. They are shown a little in the past, on their way between two known places.

import type { Seen } from "./types.js";

/** Where something is, and which way it faces. */
export interface Pose {
  x: number;
  y: number;
  z: number;
  facing: number;
}

type Knot = Pose & { time: number };

interface Path {
  knots: Knot[];
  /** The tick of its last update, and how many ticks that came after the one before. */
  tick: number;
  gap: number;
}

/** The tick rate is measured over this many messages. */
const WINDOW = 64;
/** How much of a message's lateness moves the clock. The rest is taken for the network's jitter. */
const PULL = 0.1;
/** A message that is further off the clock than this sets it anew. */
const MOST_JITTER_MS = 1_000;
/** The longest that one move is spread over. */
const MOST_GLIDE_MS = 1_000;

export const poseOf = ({ x, y, z = 0, facing = 0 }: Omit<Seen<unknown>, "id">): Pose => ({ x, y, z, facing });

export class Smoother<Id> {
  readonly #paths = new Map<Id, Path>();
  #arrivals: { tick: number; time: number }[] = [];
  #periodMs = 50;
  #tick = 0;
  /** When the last tick would have arrived over a steady network. */
  #time = -Infinity;
  #now = 0;

  /** With no `delayMs`, it is two ticks and at least 100 ms. */
  constructor(readonly delayMs?: number) {}

  #shown(now: number): number {
    return now - (this.delayMs ?? Math.max(100, Math.min(2 * this.#periodMs, MOST_GLIDE_MS)));
  }

  /** Comes before a message's places. */
  startTick(tick: number, now: number): void {
    const expected = this.#time + (tick - this.#tick) * this.#periodMs;
    const isSteady = tick >= this.#tick && Math.abs(now - expected) <= MOST_JITTER_MS;
    if (tick < this.#tick) this.#arrivals = [];
    if (this.#arrivals.push({ tick, time: now }) > WINDOW) this.#arrivals.shift();
    const first = this.#arrivals[0];
    if (tick > first.tick && now > first.time) this.#periodMs = (now - first.time) / (tick - first.tick);
    // Until the rate is well known, the clock follows the messages closely.
    const pull = Math.max(PULL, 1 / this.#arrivals.length);
    this.#time = isSteady ? expected + pull * (now - expected) : now;
    this.#tick = tick;
    this.#now = now;
  }

  place(entity: Seen<Id>): void {
    const path = this.#paths.get(entity.id);
    if (!path) {
      const knots = [{ ...poseOf(entity), time: -Infinity }];
      return void this.#paths.set(entity.id, { knots, tick: this.#tick, gap: 1 });
    }
    // One that is updated every few ticks glides for as long, but one that starts after a rest does not.
    const gap = Math.max(1, this.#tick - path.tick);
    const span = Math.min(Math.min(gap, path.gap) * this.#periodMs, MOST_GLIDE_MS);
    const shown = this.#shown(this.#now);
    const step = Math.min(span, this.#periodMs);
    const end = Math.max(this.#time + span - step, shown + step / 2);
    const knots = [{ ...at(path.knots, shown), time: shown }].concat(
      path.knots.filter(({ time }) => time > shown && time < end),
    );
    const last = knots[knots.length - 1];
    if (gap > path.gap && last.time < end - span) knots.push({ ...last, time: end - span });
    knots.push({ ...poseOf(entity), time: end });
    Object.assign(path, { knots, tick: this.#tick, gap });
  }

  forget(id: Id): void {
    this.#paths.delete(id);
  }

  clear(): void {
    this.#paths.clear();
  }

  pose(id: Id, now: number): Pose | undefined {
    const path = this.#paths.get(id);
    return path && at(path.knots, this.#shown(now));
  }
}

function at(knots: Knot[], time: number): Pose {
  const next = knots.findIndex((knot) => knot.time > time);
  if (next <= 0) return poseOf(knots[next < 0 ? knots.length - 1 : 0]);
  const [from, to] = [knots[next - 1], knots[next]];
  const share = (time - from.time) / (to.time - from.time);
  const between = (axis: "x" | "y" | "z"): number => from[axis] + share * (to[axis] - from[axis]);
  // It turns the short way round.
  const turn = ((((to.facing - from.facing) % 360) + 540) % 360) - 180;
  return { x: between("x"), y: between("y"), z: between("z"), facing: from.facing + share * turn };
}
