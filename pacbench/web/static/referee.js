// The clock, the choice of move and the backup rule. Watching and playing both drive this.

import { tileOf } from "./engine/actors.js";
import { takeTurn } from "./engine/game.js";
import { DIRECTIONS } from "./engine/geometry.js";
import { TOTALS_SIZE, packState } from "./engine/packing.js";
import { TICKS_PER_SECOND } from "./engine/tables.js";
import { crc32, hex, sha256 } from "./hashes.js";
import { startGame } from "./rulebook.js";

function chooseMove({ choice, odds = {} }, legal) {
  const likeliest = legal.reduce((best, way) => ((odds[way] ?? 0) > (odds[best] ?? 0) ? way : best));
  const move = choice ?? (odds[likeliest] > 0 ? likeliest : null);
  if (!legal.includes(move)) throw new Error("an answer names no legal direction");
  return move;
}

// A reply and a decision have the fields of a replay's lines.
export class Referee {
  decisions = [];
  freeTicks = 0;
  #roundAnswered = 0;
  #states = [];

  constructor(seed, clock, deadlineMs, rules) {
    this.game = startGame(seed, rules);
    this.rules = rules;
    this.clock = clock;
    this.deadlineMs = deadlineMs;
  }

  get legal() {
    return this.game.maze.exits[tileOf(this.game.pacman)].map((way) => DIRECTIONS[way]);
  }

  get isClockRunning() {
    return this.clock === "realtime" && this.#roundAnswered === this.game.rounds;
  }

  // The ticks that Pac-Man stands still for if the open question takes this long.
  waitFor(ms) {
    if (!this.isClockRunning) return 0;
    return Math.max(0, Math.ceil((ms * TICKS_PER_SECOND) / 1000) - this.freeTicks);
  }

  // Settles the open question, and runs to the next.
  play(reply) {
    const { game } = this;
    const isAnswer = reply.outcome === "answer";
    const backup = DIRECTIONS[game.maze.wayOnward(tileOf(game.pacman), game.pacman.direction)];
    const move = isAnswer ? chooseMove(reply, this.legal) : backup;
    const wait = this.waitFor(isAnswer ? reply.latency_ms : this.deadlineMs);
    const state = packState(game);
    const decision = { tick: game.tick, state: hex(crc32(state)), ...reply, move, wait };
    this.#states.push(state);
    this.decisions.push(decision);
    this.#roundAnswered = game.rounds;
    this.freeTicks = takeTurn(game, DIRECTIONS.indexOf(move), wait);
    return decision;
  }

  ending() {
    const { game } = this;
    const last = packState(game);
    const hashed = new Uint8Array(this.#states.length * last.length + TOTALS_SIZE);
    [...this.#states, last.subarray(0, TOTALS_SIZE)].forEach((state, at) => hashed.set(state, at * last.length));
    return {
      end: game.lives ? "time" : "lives",
      score: game.score,
      ticks: game.tick,
      level: game.level.number,
      lives: game.lives,
      decisions: this.decisions.length,
      backups: this.decisions.filter(({ outcome }) => outcome !== "answer").length,
      digest: sha256(hashed).map(hex).join(""),
    };
  }
}
