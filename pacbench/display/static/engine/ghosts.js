// Ghosts in the maze: their targets, turns and speeds.

import {
  BLINKY, CLYDE, DOORSTEP, ENTERING, EYES, INKY, LEAVING, PINKY, ROAMING, STEPS, WAITING,
  isAtCentre, movePixel, tileOf,
} from "./actors.js";
import {
  DOOR_X, DOOR_Y, EXITS, NO_UP_TILES, UP,
  clockwise, columnOf, isJunction, isOpen, isTunnel, neighbour, opposite, rowOf, signedColumn, wayOnward,
} from "./maze.js";
import { drawForRound, isChasing } from "./state.js";
import { CLYDE_SHYNESS, PIXEL_COST, SCATTER_TARGETS } from "./tables.js";

export function targetOf(game, ghost) {
  if (ghost.state === EYES) return [columnOf(DOORSTEP), rowOf(DOORSTEP)];
  const isHunting = isChasing(game) || (ghost.who === BLINKY && game.elroy > 0);
  if (!isHunting) return SCATTER_TARGETS[ghost.who];
  if (ghost.who === PINKY) return aheadOfPacman(game, 4);
  if (ghost.who === INKY) return inkyTarget(game);
  const pacman = aheadOfPacman(game, 0);
  const isShy = ghost.who === CLYDE && squaredDistance(ghost.nextTile, pacman) < CLYDE_SHYNESS;
  return isShy ? SCATTER_TARGETS[CLYDE] : pacman;
}

function aheadOfPacman({ pacman }, tiles) {
  const [across, down] = pacman.direction === UP ? [-1, -1] : STEPS[pacman.direction]; // The arcade's bug.
  return [signedColumn(tileOf(pacman)) + across * tiles, rowOf(tileOf(pacman)) + down * tiles];
}

function inkyTarget(game) {
  const [column, row] = aheadOfPacman(game, 2);
  const { state, nextTile } = game.ghosts[BLINKY];
  if (state === LEAVING || state === ENTERING) return [2 * column - 13, 2 * row - 14];
  return [2 * column - signedColumn(nextTile), 2 * row - rowOf(nextTile)];
}

function squaredDistance(tile, [column, row]) {
  return (signedColumn(tile) - column) ** 2 + (rowOf(tile) - row) ** 2;
}

function turnTowardsTarget(game, ghost) {
  const target = targetOf(game, ghost);
  const mayGoUp = ghost.state !== ROAMING || !NO_UP_TILES.includes(ghost.nextTile);
  let [bestWay, bestDistance] = [UP, Infinity];
  for (const way of EXITS[ghost.nextTile]) {
    if (way === opposite(ghost.direction) || (way === UP && !mayGoUp)) continue;
    const distance = squaredDistance(neighbour(ghost.nextTile, way), target);
    if (distance < bestDistance) [bestWay, bestDistance] = [way, distance];
  }
  return bestWay;
}

function turnAtRandom(game, ghost) {
  let way = drawForRound(game, `turn:${game.blueTurns++}`, 4);
  while (way === opposite(ghost.direction) || !isOpen(ghost.nextTile, way)) way = clockwise(way);
  return way;
}

// Takes the turn that was planned a tile ago, and plans the next.
function leaveCentre(game, ghost) {
  ghost.direction = ghost.reverse ? opposite(ghost.direction) : ghost.plan;
  ghost.reverse = false;
  ghost.nextTile = neighbour(tileOf(ghost), ghost.direction);
  if (!isJunction(ghost.nextTile)) ghost.plan = wayOnward(ghost.nextTile, ghost.direction);
  else if (ghost.blue && ghost.state === ROAMING) ghost.plan = turnAtRandom(game, ghost);
  else ghost.plan = turnTowardsTarget(game, ghost);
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
  if (!game.level.modeFlips.includes(++game.modeClock)) return;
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
