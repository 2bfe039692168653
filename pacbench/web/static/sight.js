// What Pac-Man sees in fog, as prompts/questions/fog.py has it. web/rendering.py puts FOG before the code.
/* global FOG */

import { COLUMNS, columnOf, rowOf } from "./engine/geometry.js";
import { clamp } from "./text.js";

// A place in the tunnel's unseen tiles counts as the nearer mouth.
const tileUnder = ({ x, y }) => [clamp((x - 1) >> 3, 0, COLUMNS - 1), y >> 3];

// The first and last of the columns and rows that he sees. They may lie outside the maze.
export function sightIn(frame) {
  const [column, row] = tileUnder(frame.pacman);
  return { left: column - FOG.sight, right: column + FOG.sight, top: row - FOG.sight, bottom: row + FOG.sight };
}

// Covering the fog is not enough, as a ghost or the fruit is wider than its tile.
export function withoutHidden(frame) {
  const { left, right, top, bottom } = sightIn(frame);
  const sees = ([column, row]) => column >= left && column <= right && row >= top && row <= bottom;
  const seesTile = (tile) => sees([columnOf(tile), rowOf(tile)]);
  return {
    ...frame,
    fruit: seesTile(FOG.fruitTile) ? frame.fruit : null,
    pellets: frame.maze.pellets.map((tile, pellet) => seesTile(tile) && frame.pellets[pellet]),
    ghosts: frame.ghosts.map((ghost) => (sees(tileUnder(ghost.place)) ? ghost : { ...ghost, look: "unseen" })),
  };
}
