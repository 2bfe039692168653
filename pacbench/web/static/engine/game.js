// A whole game: rounds, levels, and the run from one question to the next.

import { pacmanAt, tileOf } from "./actors.js";
import { columnOf, rowOf } from "./geometry.js";
import { drawForRound, firstState, isOver, levelState, report, roundState } from "./state.js";
import { HEAD_START_CHOICES, START_CLEARANCE } from "./tables.js";
import { runTick } from "./tick.js";

export function newGame(seed, maze, policy) {
  const game = firstState(seed, maze, policy);
  openRound(game);
  return game;
}

// Stands for `wait` ticks, turns, and runs to the next question or to the end of the game.
// Returns the ticks that he ran for. Dying while he stands voids the turn.
export function takeTurn(game, direction, wait) {
  const thisRound = game.rounds;
  const answeredAt = game.tick + wait;
  while (game.tick < answeredAt) {
    advance(game);
    if (game.rounds !== thisRound || isOver(game)) return 0;
  }
  game.pacman.direction = direction;
  game.pacman.standing = false;
  while (!isOver(game) && !(game.pacman.standing && game.freeze === 0)) advance(game);
  return game.tick - answeredAt;
}

// Plays one tick, and opens the next round if this one ends.
function advance(game) {
  game.tick++;
  const outcome = runTick(game, true);
  game.onTick?.(game);
  if (outcome === "cleared") Object.assign(game, levelState(game.maze, game.level.number + 1));
  else if (outcome === "death") game.globalCounter = 0;
  else return;
  if (!isOver(game)) openRound(game);
}

function openRound(game) {
  Object.assign(game, roundState());
  for (let held = drawForRound(game, "hold", HEAD_START_CHOICES); held > 0; held--) runTick(game, false);
  const safe = game.maze.junctions.filter((junction) => game.ghosts.every((ghost) => isFarFrom(ghost, junction)));
  const start = safe[drawForRound(game, "start", safe.length)];
  game.pacman = pacmanAt(8 * columnOf(start) + 3, 8 * rowOf(start) + 4);
  game.rounds++;
  report(game, "round");
}

function isFarFrom(ghost, junction) {
  const across = Math.abs(columnOf(tileOf(ghost)) - columnOf(junction));
  return across + Math.abs(rowOf(tileOf(ghost)) - rowOf(junction)) >= START_CLEARANCE;
}
