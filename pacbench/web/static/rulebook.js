// The mazes and ghost policies that the browser implements, and the rules that are made of them.
// web/rendering.py puts RULE_PARTS before the code. It names the parts of each set, the default first.
/* global RULE_PARTS */

import { ARCADE_MAZE, ARCADE_POLICY } from "./engine/arcade.js";
import { newGame } from "./engine/game.js";
import { wildLayout } from "./engine/lattice.js";
import { Maze } from "./engine/maze.js";
import { PACK_POLICY } from "./engine/pack.js";

const MAZES = { arcade: () => ARCADE_MAZE, lattice: (seed) => new Maze(wildLayout(seed)) };
const POLICIES = { arcade: ARCADE_POLICY, pack: PACK_POLICY };

export const RULEBOOKS = new Map(Object.entries(RULE_PARTS));
export const [DEFAULT_RULES] = RULEBOOKS.keys();

export function startGame(seed, rules) {
  if (!RULEBOOKS.has(rules)) throw new Error(`this page has no implementation of the rules ${rules}`);
  const [maze, policy] = RULEBOOKS.get(rules);
  return newGame(seed, MAZES[maze](seed), POLICIES[policy]);
}
