// Ghosts in the maze: their turns, speeds and modes.

import { BLINKY, CLYDE, ENTERING, ROAMING, WAITING, isAtCentre, movePixel, tileOf } from "./actors.js";
import { DOOR_X, DOOR_Y, clockwise, isTunnel, neighbour, opposite } from "./geometry.js";
import { drawForRound } from "./state.js";
import { PIXEL_COST } from "./tables.js";

function turnAtRandom(game, ghost) {
  let way = drawForRound(game, `turn:${game.blueTurns++}`, 4);
  while (way === opposite(ghost.direction) || !game.maze.isOpen(ghost.nextTile, way)) way = clockwise(way);
  return way;
}

// Takes the turn that was planned a tile ago, and plans the next.
function leaveCentre(game, ghost) {
  ghost.direction = ghost.reverse ? opposite(ghost.direction) : ghost.plan;
  ghost.reverse = false;
  ghost.nextTile = neighbour(tileOf(ghost), ghost.direction);
  if (!game.maze.isJunction(ghost.nextTile)) ghost.plan = game.maze.wayOnward(ghost.nextTile, ghost.direction);
  else if (ghost.blue && ghost.state === ROAMING) ghost.plan = turnAtRandom(game, ghost);
  else ghost.plan = game.policy.turn(game, ghost);
}

function speedOf({ level, elroy }, ghost) {
  if (isTunnel(tileOf(ghost))) return level.tunnelSpeed;
  if (ghost.blue) return level.blueSpeed;
  return elroy > 0 && ghost.who === BLINKY ? level.elroySpeeds[elroy - 1] : level.ghostSpeed;
}

export function roam(game, ghost) {
  if (ghost.state !== ROAMING) return;
  ghost.credit += speedOf(game, ghost);
  if (ghost.credit < PIXEL_COST) return;
  ghost.credit -= PIXEL_COST;
  if (isAtCentre(ghost)) leaveCentre(game, ghost);
  movePixel(ghost);
}

export function flyHome(game, eyes) {
  if (isAtCentre(eyes)) leaveCentre(game, eyes);
  movePixel(eyes);
  if (eyes.x === DOOR_X && eyes.y === DOOR_Y) eyes.state = ENTERING;
}

export function runModeClock(game) {
  if (!game.level.modeFlips.includes(++game.modeClock) || !game.policy.scatters) return;
  game.modeFlips++;
  for (const ghost of game.ghosts) ghost.reverse = true;
}

export function frighten(game) {
  game.chain = 0;
  game.fright = game.level.frightHalfSteps;
  for (const ghost of game.ghosts) ghost.reverse = ghost.blue = true;
}

export function runFrightTimer(game) {
  if (--game.fright > 0 && game.ghosts.some((ghost) => ghost.blue)) return;
  game.fright = 0;
  for (const ghost of game.ghosts) ghost.blue = false;
}

// A waiting Clyde holds Elroy as it is, so a death suspends it.
export function recomputeElroy(game) {
  const { elroyPellets } = game.level;
  if (game.pelletsLeft > elroyPellets || game.ghosts[CLYDE].state === WAITING) return;
  game.elroy = game.pelletsLeft <= elroyPellets / 2 ? 2 : 1;
}
