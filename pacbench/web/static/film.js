// A game as frames, events and decisions, shot as a referee plays it.

import { EATEN, ENTERING, EYES, ROAMING, tileOf } from "./engine/actors.js";
import { rowOf, shownColumn } from "./engine/geometry.js";
import { cloneOf, isChasing } from "./engine/state.js";

const hasTarget = (ghost) => ghost.state === EYES || (ghost.state === ROAMING && !ghost.blue);

const [FLASHING_HALF_STEPS, FLASH_HALF_STEPS] = [240, 28];

// In pixels of the picture, whose tile centres are a pixel right of the engine's.
const placeOf = ({ x, y, direction }) => ({ x: (x >= 240 ? x - 256 : x) + 1, y, direction });
const spotOf = (actor) => ({ x: shownColumn(tileOf(actor)), y: rowOf(tileOf(actor)) });

function lookOf({ fright }, { state, blue }) {
  if (state === EATEN) return "unseen";
  if (state === EYES || state === ENTERING) return "eyes";
  if (!blue) return "normal";
  return fright < FLASHING_HALF_STEPS && Math.floor(fright / FLASH_HALF_STEPS) % 2 ? "flashing" : "blue";
}

export function frameOf(game, pellets = game.pellets.slice()) {
  return {
    tick: game.tick,
    score: game.score,
    lives: game.lives,
    level: game.level.number,
    fruit: game.fruitTimer > 0 ? game.level.fruit : null,
    isFrozen: game.freeze > 0,
    mode: game.fright > 0 ? "fright" : isChasing(game) ? "chase" : "scatter",
    maze: game.maze,
    pellets,
    pacman: placeOf(game.pacman),
    ghosts: game.ghosts.map((ghost) => ({
      place: placeOf(ghost),
      look: lookOf(game, ghost),
      target: hasTarget(ghost) ? game.policy.targetOf(game, ghost) : null,
    })),
  };
}

// One frame a tick, and one more where a round opens, which takes no time.
export class Film {
  frames = [];
  events = [];
  decisions = [];
  rests = new Map(); // By frame: a death, a cleared level or a new round, where playback rests.
  #pelletsLeft = null;

  constructor(referee, view) {
    this.referee = referee;
    this.isInFog = view === "fog";
    referee.game.onTick = (game) => this.#shoot(game);
    referee.game.onEvent = (...event) => this.#note(...event);
    this.#note(referee.game, "round", 0, null);
  }

  get lastFrame() {
    return this.frames.length - 1;
  }

  decisionAt(frame) {
    return this.decisions.findLast((decision) => decision.frame <= frame);
  }

  // `shown` holds what only people read: the odds and the notes.
  play(reply, shown = {}) {
    const { game, legal } = this.referee;
    const asked = { number: this.decisions.length, frame: this.lastFrame, game: cloneOf(game), legal };
    const spot = spotOf(game.pacman);
    const decision = this.referee.play(reply);
    const ticks = game.tick - decision.tick;
    const waiting = { moved: ticks > decision.wait, waited: Math.min(ticks, decision.wait) };
    this.decisions.push({ ...decision, ...asked, ...spot, ...waiting, odds: {}, ...shown });
  }

  #shoot(game) {
    const isSame = game.pelletsLeft === this.#pelletsLeft; // Then they are shared, to save memory.
    this.#pelletsLeft = game.pelletsLeft;
    this.frames.push(isSame ? frameOf(game, this.frames.at(-1).pellets) : frameOf(game));
  }

  #note(game, kind, points, ghost) {
    if (kind === "dot" || kind === "energizer") return;
    const frame = this.frames.length;
    this.events.push({ kind, points, ghost, frame, tick: game.tick, ...spotOf(game.pacman) });
    if (kind !== "ghost" && kind !== "fruit") this.rests.set(frame, kind);
    if (kind === "round") this.#shoot(game);
  }
}
