// A person's game, tick by tick, under the models' referee.
//
// The referee runs to the next junction at once, and the screen then catches up with its film. A
// wait is shown from a copy, until the answer fixes how long it was.

import { tileOf } from "../engine/actors.js";
import { takeTurn } from "../engine/game.js";
import { DIRECTIONS, neighbour } from "../engine/geometry.js";
import { cloneOf, isOver } from "../engine/state.js";
import { TICKS_PER_SECOND } from "../engine/tables.js";
import { Film, frameOf } from "../film.js";
import { REST_SECONDS } from "../painter.js";
import { Referee } from "../referee.js";

const DEADLINE_MS = 2000;
const LOOK_MS = 700; // To find himself in a new round, before a key that is still held starts it.
const msFor = (ticks) => Math.floor((ticks * 1000) / TICKS_PER_SECOND);

export class Match {
  queued = null;
  frame = 0; // Of the film.
  rested = 0; // Ticks, at a death, a cleared level or a round's start.
  waiting = null; // The frames of a wait, and how many have been shown.

  constructor(seed, rules, view) {
    this.view = view;
    this.referee = new Referee(seed, "realtime", DEADLINE_MS, rules);
    this.film = new Film(this.referee, view);
  }

  static #played(text) {
    const [{ seed, rules, player }, ...lines] = text.trim().split("\n").map((line) => JSON.parse(line));
    const match = new Match(seed, rules, player.view ?? "full");
    for (const { outcome, latency_ms: ms, choice } of lines.slice(0, -1)) {
      match.film.play({ outcome, latency_ms: ms, choice });
    }
    return match;
  }

  // A finished game, at its start. Its film is whole, so that it plays by itself.
  static fromReplay(text) {
    const match = Match.#played(text);
    if (!isOver(match.referee.game)) throw new Error("it stops before the game's end");
    return match;
  }

  // A game under way, at the very tick of its `snapshot`.
  static fromSnapshot({ text, frame, rested, queued, waited }) {
    const match = Object.assign(Match.#played(text), { frame, rested, queued });
    if (waited !== null) match.waiting = { frames: match.#framesOfWaiting(), shown: waited };
    return match;
  }

  snapshot() {
    const { frame, rested, queued, waiting } = this;
    return { text: this.replayText(), frame, rested, queued, waited: waiting?.shown ?? null };
  }

  skipToTheEnd() {
    [this.frame, this.rested] = [this.film.lastFrame, Infinity];
  }

  get rest() {
    return Math.min(1, this.rested / (REST_SECONDS[this.film.rests.get(this.frame)] * TICKS_PER_SECOND));
  }

  get isResting() {
    return ["death", "cleared"].includes(this.film.rests.get(this.frame)) && this.rest < 1;
  }

  get isAsked() {
    return this.frame === this.film.lastFrame && !isOver(this.referee.game);
  }

  get isFinished() {
    return this.frame === this.film.lastFrame && isOver(this.referee.game) && !this.isResting;
  }

  // Where the queued turn will be taken. It is found on the maze, so that it gives no death away.
  get nextJunction() {
    if (this.isAsked) return tileOf(this.referee.game.pacman);
    const { game, move } = this.film.decisionAt(this.frame);
    const way = DIRECTIONS.indexOf(move);
    return game.maze.junctionAhead(neighbour(tileOf(game.pacman), way), way);
  }

  tick() {
    if (this.isResting) {
      this.rested++;
    } else if (this.isAsked) {
      this.#ask();
    } else if (!this.isFinished) {
      this.#show(this.frame + 1);
    }
  }

  #show(frame) {
    if (this.film.rests.has(frame)) this.queued = null; // It was meant for the round before.
    [this.frame, this.rested] = [frame, 0];
  }

  #ask() {
    const { referee } = this;
    const ahead = DIRECTIONS[referee.game.pacman.direction];
    const turn = referee.legal.includes(this.queued) ? this.queued : null;
    const straight = referee.legal.includes(ahead) ? ahead : null;
    if (!referee.isClockRunning) { // The ghosts wait for a round's first answer, up to the deadline.
      const ms = msFor(this.rested++);
      const hasLooked = ms >= LOOK_MS || this.frame === 0;
      if ((turn && hasLooked) || ms >= DEADLINE_MS) this.#answer(turn ?? straight, Math.min(ms, DEADLINE_MS));
    } else if (!this.waiting && (turn || straight)) {
      this.#answer(turn ?? straight, 0);
    } else {
      this.waiting ??= { frames: this.#framesOfWaiting(), shown: 0 };
      const { frames, shown } = this.waiting;
      if (turn) this.#answer(turn, Math.min(DEADLINE_MS, msFor(referee.freeTicks + shown)));
      else if (shown + 1 < frames.length) this.waiting.shown++;
      else this.#answer(null);
    }
  }

  // Up to the deadline, or to the last tick before he would be caught.
  #framesOfWaiting() {
    const { game } = this.referee;
    const [copy, wait] = [cloneOf(game), this.referee.waitFor(DEADLINE_MS)];
    const frames = [frameOf(copy)];
    copy.onTick = () => {
      const goesOn = copy.lives === game.lives && !isOver(copy) && frames.length <= wait;
      if (goesOn) frames.push(frameOf(copy));
    };
    takeTurn(copy, copy.maze.wayOnward(tileOf(copy.pacman), copy.pacman.direction), wait);
    return frames;
  }

  #answer(choice, ms) {
    const waited = this.waiting?.shown ?? 0;
    const timeout = { outcome: "timeout", latency_ms: DEADLINE_MS };
    this.film.play(choice ? { outcome: "answer", latency_ms: ms, choice } : timeout);
    [this.queued, this.waiting] = [null, null];
    this.#show(this.frame + waited + 1);
  }

  replayText() {
    const { game, rules, clock, deadlineMs, decisions } = this.referee;
    const player = { protocol: "human", ...(this.film.isInFog && { view: this.view }) };
    const header = { pacbench: 1, rules, seed: game.seed, clock, deadline_ms: deadlineMs, player, release: RELEASE };
    return [header, ...decisions, this.referee.ending()].map((line) => `${JSON.stringify(line)}\n`).join("");
  }
}
