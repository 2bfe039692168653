// The ghost house: who may leave, and how ghosts move inside it.

import { BLINKY, CLYDE, DOORSTEP, INKY, LEAVING, PINKY, ROAMING, WAITING, movePixel } from "./actors.js";
import { DOOR_X, DOOR_Y, DOWN, LEFT, RIGHT, UP } from "./geometry.js";
import { COUNTER_OFF } from "./state.js";
import { GLOBAL_CLYDE, GLOBAL_INKY, GLOBAL_PINKY, SEAT_X } from "./tables.js";

const [CEILING_Y, FLOOR_Y] = [112, 120];

const isWaiting = (ghost) => ghost.state === WAITING;

export function enter(ghost) {
  const seat = SEAT_X[ghost.who];
  if (ghost.y < FLOOR_Y) ghost.direction = DOWN;
  else ghost.direction = seat < ghost.x ? LEFT : RIGHT;
  movePixel(ghost);
  if (ghost.y === FLOOR_Y && ghost.x === seat) {
    ghost.blue = false;
    ghost.state = ghost.who === BLINKY ? LEAVING : WAITING;
  }
}

export function moveInside(ghost) {
  if (isWaiting(ghost)) bob(ghost);
  else if (ghost.state === LEAVING) leave(ghost);
}

function bob(ghost) {
  if (ghost.y === CEILING_Y) ghost.direction = DOWN;
  else if (ghost.y === FLOOR_Y) ghost.direction = UP;
  movePixel(ghost);
}

function leave(ghost) {
  if (ghost.x === DOOR_X) ghost.direction = UP;
  else ghost.direction = ghost.x > DOOR_X ? LEFT : RIGHT;
  movePixel(ghost);
  if (ghost.y === DOOR_Y) {
    Object.assign(ghost, { state: ROAMING, direction: LEFT, plan: LEFT, nextTile: DOORSTEP });
  }
}

// Pinky's limit is 0 on every level, so a pellet that counts for her needs no counter.
export function countPellet(game) {
  const [, pinky, inky, clyde] = game.ghosts;
  game.noDotTimer = 0;
  if (game.globalCounter !== COUNTER_OFF) game.globalCounter++;
  else if (isWaiting(clyde) && !isWaiting(inky)) game.clydeCounter++;
  else if (isWaiting(clyde) && !isWaiting(pinky)) game.inkyCounter++;
}

export function releaseByCounters(game) {
  const { [PINKY]: pinky, [INKY]: inky, [CLYDE]: clyde } = game.ghosts;
  if (game.globalCounter === COUNTER_OFF) {
    release(pinky);
    if (game.inkyCounter >= game.level.inkyLimit) release(inky);
    if (game.clydeCounter >= game.level.clydeLimit) release(clyde);
  } else if (game.globalCounter === GLOBAL_PINKY) {
    release(pinky);
  } else if (game.globalCounter === GLOBAL_INKY) {
    release(inky);
  } else if (game.globalCounter === GLOBAL_CLYDE && isWaiting(clyde)) {
    game.globalCounter = COUNTER_OFF;
  }
}

export function runNoDotTimer(game) {
  if (++game.noDotTimer < game.level.noDotTicks) return;
  game.noDotTimer = 0;
  const first = game.ghosts.find(isWaiting);
  if (first) release(first);
}

function release(ghost) {
  if (isWaiting(ghost)) ghost.state = LEAVING;
}
