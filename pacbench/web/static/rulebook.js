// The rules that a replay may name. Each gives a maze for a seed, and the ghosts' mind.

import { ARCADE_MAZE, ARCADE_MIND } from "./engine/arcade.js";
import { newGame } from "./engine/game.js";
import { wildLayout } from "./engine/lattice.js";
import { Maze } from "./engine/maze.js";
import { PACK_MIND } from "./engine/pack.js";

export const DEFAULT_RULES = "classic-1";
export const RULEBOOKS = new Map([
  ["classic-1", { mazeFor: () => ARCADE_MAZE, mind: ARCADE_MIND }],
  ["wild-1", { mazeFor: (seed) => new Maze(wildLayout(seed)), mind: PACK_MIND }],
]);

export function startGame(seed, rules) {
  if (!RULEBOOKS.has(rules)) throw new Error(`this page knows only the rules ${[...RULEBOOKS.keys()].join(", ")}`);
  const { mazeFor, mind } = RULEBOOKS.get(rules);
  return newGame(seed, mazeFor(seed), mind);
}
