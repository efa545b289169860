// Where the player believes itself to be: at its last move, until the server says otherwise.

import type { Move, Refusal, Replica } from "./messages.js";
import { poseOf, type Pose } from "./smoothing.js";

/** Far more than a server leaves unanswered while it lives. */
const MOST_UNANSWERED = 1024;

const isAt = (pose: Pose, { x, y, z }: Move): boolean =>
  [x - pose.x, y - pose.y, (z ?? pose.z) - pose.z].every((apart, axis) => {
    // The server holds 32-bit floats.
    return Math.abs(apart) <= 2 ** -22 * Math.abs([pose.x, pose.y, pose.z][axis]);
  });

export class Prediction {
  /** The last move, until the server has applied it or overruled it. */
  wish?: Move;
  /** Whether `wish` is yet to go out on this connection. */
  isUnsent = false;
  #truth?: Pose;
  /** By `seq`, oldest first: the moves that the server has not answered. */
  #sent: (Move & { seq: number })[] = [];
  /** It starts anywhere, so that the last `seq` of an earlier page is not taken for an answer. */
  #seq = Math.floor(Math.random() * 2 ** 30);

  get pose(): Pose | undefined {
    const { x, y, z = this.#truth?.z, facing = this.#truth?.facing } = this.wish ?? {};
    return x === undefined || y === undefined ? this.#truth : poseOf({ x, y, z, facing });
  }

  move(to: Move): void {
    this.wish = { ...this.wish, ...to };
    this.isUnsent = true;
  }

  /** Has `send` take the wish with a new `seq`, and gives whether it did. */
  flush(send: (move: Move & { seq: number }) => boolean): boolean {
    if (!this.wish || !this.isUnsent) return false;
    const { x, y, z, facing } = this.wish;
    const move = { x, y, z, facing, seq: (this.#seq = (this.#seq + 1) >>> 0) };
    if (!send(move)) return false;
    if (this.#sent.push(move) > MOST_UNANSWERED) this.#sent.shift();
    this.isUnsent = false;
    return true;
  }

  /** Takes the `observer` of a snapshot or a diff. */
  confirm(observer: Replica<unknown> | undefined): void {
    const answered = this.#sent.splice(0, this.#sent.findIndex(({ seq }) => seq === observer?.seq) + 1);
    const expected = answered.pop() ?? this.#truth;
    this.#truth = observer && poseOf(observer);
    // The game has moved the player, and so the moves that are under way start from the wrong place.
    if (expected && this.#truth && !isAt(this.#truth, expected)) this.#overrule();
    else if (expected && "seq" in expected && !this.#sent.length && !this.isUnsent) this.wish = undefined;
  }

  /** A move that was sent before the last correction has been allowed for already. */
  refuse({ seq, x, y, z }: Refusal): void {
    if (x === undefined || y === undefined || !this.#sent.some((it) => it.seq === seq)) return;
    this.#truth = poseOf({ x, y, z, facing: this.#truth?.facing });
    this.#overrule();
  }

  /** Also for a player who goes to another world. */
  reset(): void {
    this.#truth = undefined;
    this.#overrule();
  }

  #overrule(): void {
    this.wish = undefined;
    this.#sent = [];
  }
}
