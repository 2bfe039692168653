// The search over copies of a game: can he stay alive, and how much can he gain?
// After the first turn, answers are instant and may reverse.

import { tileOf } from "../engine/actors.js";
import { takeTurn } from "../engine/game.js";
import { opposite } from "../engine/geometry.js";
import { cloneOf, isOver } from "../engine/state.js";

const CLEARED_POINTS = 500;
const NO_WAY = -1;

function onwardFirst({ pacman, maze }) {
  const isBack = (way) => way === opposite(pacman.direction);
  return [...maze.exits[tileOf(pacman)]].sort((one, other) => isBack(one) - isBack(other));
}

// It stops trying after so many turns. Once it has given up, its answers mean nothing.
export class Search {
  #turnsLeft = 20000;

  get hasGivenUp() {
    return this.#turnsLeft < 0;
  }

  after(before, way, wait = 0) {
    this.#turnsLeft--;
    const game = cloneOf(before);
    takeTurn(game, way, wait);
    return game;
  }

  // Whether he can be alive at the end of tick `until`. Clearing the level counts.
  livesOn(before, game, until) {
    if (game.lives < before.lives) return game.tick > until;
    if (game.tick >= until || game.rounds !== before.rounds || isOver(game)) return true;
    return onwardFirst(game).some((way) => !this.hasGivenUp && this.livesOn(game, this.after(game, way), until));
  }

  // By the first junction after `until`. The corridor that crosses that tick counts in proportion.
  mostPoints(before, game, until) {
    if (game.lives < before.lives || this.hasGivenUp) return NO_WAY;
    const hasCleared = game.level.number > before.level.number;
    const gained = game.score - before.score + (hasCleared ? CLEARED_POINTS : 0);
    if (game.tick >= until) return Math.floor((gained * (until - before.tick)) / (game.tick - before.tick));
    if (hasCleared || isOver(game)) return gained;
    const best = Math.max(...onwardFirst(game).map((way) => this.mostPoints(game, this.after(game, way), until)));
    return best === NO_WAY ? NO_WAY : gained + best;
  }
}
