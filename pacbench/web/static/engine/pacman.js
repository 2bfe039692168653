// Pac-Man's half-step, and what he eats.

import { isAtCentre, movePixel, tileOf } from "./actors.js";
import { draw } from "./chance.js";
import { frighten } from "./ghosts.js";
import { countPellet } from "./house.js";
import { FRUIT_X, FRUIT_Y } from "./geometry.js";
import { report } from "./state.js";
import {
  DOT_PAUSE, DOT_POINTS, ENERGIZER_PAUSE, ENERGIZER_POINTS, FRUIT_MIN_TICKS, FRUIT_PELLETS,
  FRUIT_TICK_CHOICES, PIXEL_COST,
} from "./tables.js";

export function act(game) {
  const { pacman, level, maze } = game;
  if (pacman.standing) return;
  if (pacman.pause > 0) {
    pacman.pause--;
    return;
  }
  pacman.credit += game.fright > 0 ? level.pacmanFrightSpeed : level.pacmanSpeed;
  if (pacman.credit < PIXEL_COST) return;
  pacman.credit -= PIXEL_COST;
  movePixel(pacman);
  const tile = tileOf(pacman);
  if (maze.pelletIndex[tile] >= 0 && game.pellets[maze.pelletIndex[tile]]) eatPellet(game, tile);
  if (game.fruitTimer > 0 && pacman.x === FRUIT_X && pacman.y === FRUIT_Y) {
    game.fruitTimer = 0;
    report(game, "fruit", level.fruitPoints);
  }
  if (!isAtCentre(pacman)) return;
  if (maze.isJunction(tile)) pacman.standing = true;
  else pacman.direction = maze.wayOnward(tile, pacman.direction);
}

function eatPellet(game, tile) {
  game.pellets[game.maze.pelletIndex[tile]] = 0;
  game.pelletsLeft--;
  countPellet(game);
  const eaten = game.pellets.length - game.pelletsLeft;
  if (FRUIT_PELLETS.includes(eaten)) {
    const label = `${game.level.number}:fruit:${eaten}`;
    game.fruitTimer = FRUIT_MIN_TICKS + draw(game.seed, label, FRUIT_TICK_CHOICES);
  }
  if (game.maze.isEnergizer(tile)) {
    game.pacman.pause = ENERGIZER_PAUSE;
    frighten(game);
    report(game, "energizer", ENERGIZER_POINTS);
  } else {
    game.pacman.pause = DOT_PAUSE;
    report(game, "dot", DOT_POINTS);
  }
}
