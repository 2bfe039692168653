// The arcade's maze, and the scripts by which its ghosts choose their turns.

import { BLINKY, CLYDE, DOORSTEP, ENTERING, EYES, INKY, LEAVING, PINKY, ROAMING, STEPS, tileOf } from "./actors.js";
import { UP, columnOf, neighbour, opposite, rowOf, signedColumn, tileAt } from "./geometry.js";
import { Maze } from "./maze.js";
import { isChasing } from "./state.js";

const LAYOUT = [
  "############################",
  "#............##............#",
  "#.####.#####.##.#####.####.#",
  "#o####.#####.##.#####.####o#",
  "#.####.#####.##.#####.####.#",
  "#..........................#",
  "#.####.##.########.##.####.#",
  "#.####.##.########.##.####.#",
  "#......##....##....##......#",
  "######.#####_##_#####.######",
  "######.#####_##_#####.######",
  "######.##__________##.######",
  "######.##_###--###_##.######",
  "######.##_#HHHHHH#_##.######",
  "______.___#HHHHHH#___.______",
  "######.##_#HHHHHH#_##.######",
  "######.##_########_##.######",
  "######.##__________##.######",
  "######.##_########_##.######",
  "######.##_########_##.######",
  "#............##............#",
  "#.####.#####.##.#####.####.#",
  "#.####.#####.##.#####.####.#",
  "#o..##.......__.......##..o#",
  "###.##.##.########.##.##.###",
  "###.##.##.########.##.##.###",
  "#......##....##....##......#",
  "#.##########.##.##########.#",
  "#.##########.##.##########.#",
  "#..........................#",
  "############################",
];

const NO_UP_TILES = [tileAt(12, 11), tileAt(15, 11), tileAt(12, 23), tileAt(15, 23)];
const SCATTER_TARGETS = [[25, -4], [2, -4], [27, 31], [0, 31]];
const CLYDE_SHYNESS = 64;

function targetOf(game, ghost) {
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
  for (const way of game.maze.exits[ghost.nextTile]) {
    if (way === opposite(ghost.direction) || (way === UP && !mayGoUp)) continue;
    const distance = squaredDistance(neighbour(ghost.nextTile, way), target);
    if (distance < bestDistance) [bestWay, bestDistance] = [way, distance];
  }
  return bestWay;
}

export const ARCADE_MAZE = new Maze(LAYOUT);
export const ARCADE_POLICY = { turn: turnTowardsTarget, targetOf, scatters: true };
