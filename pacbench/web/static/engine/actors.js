// Pac-Man and the ghosts: what each remembers, and how each moves a pixel.

import { DOOR_X, DOOR_Y, DOWN, LEFT, RING, UP, tileAt } from "./geometry.js";
import { SEAT_X } from "./tables.js";

export const [BLINKY, PINKY, INKY, CLYDE] = [0, 1, 2, 3];
export const [ROAMING, EATEN, EYES, ENTERING, WAITING, LEAVING] = [0, 1, 2, 3, 4, 5];
export const DOORSTEP = tileAt(13, 11);
export const STEPS = [[0, -1], [-1, 0], [0, 1], [1, 0]];

const START_Y = 116;

export const tileOf = (actor) => (actor.y >> 3) * RING + (actor.x >> 3);
export const isAtCentre = (actor) => (actor.x & 7) === 3 && (actor.y & 7) === 4;

export function movePixel(actor) {
  actor.x = (actor.x + STEPS[actor.direction][0]) & 255; // So the tunnel wraps.
  actor.y += STEPS[actor.direction][1];
}

export const pacmanAt = (x, y) => ({ x, y, direction: LEFT, credit: 0, standing: true, pause: 0 });

export function ghostAtStart(who) {
  const isOut = who === BLINKY;
  return {
    who,
    x: isOut ? DOOR_X : SEAT_X[who],
    y: isOut ? DOOR_Y : START_Y,
    direction: [LEFT, DOWN, UP, UP][who],
    state: isOut ? ROAMING : WAITING,
    credit: 0,
    nextTile: DOORSTEP,
    plan: LEFT,
    reverse: false,
    blue: false,
  };
}

export const clonePacman = ({ x, y, direction, credit, standing, pause }) => ({
  x, y, direction, credit, standing, pause,
});

export const cloneGhost = ({ who, x, y, direction, state, credit, nextTile, plan, reverse, blue }) => ({
  who, x, y, direction, state, credit, nextTile, plan, reverse, blue,
});
