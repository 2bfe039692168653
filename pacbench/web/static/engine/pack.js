// The ghosts of `wild-1`, which close Pac-Man's exits together.

import { DOORSTEP, EYES, ROAMING, tileOf } from "./actors.js";
import { neighbour, opposite, rowOf, signedColumn, tileAt } from "./geometry.js";

const CORNERS = [tileAt(26, 1), tileAt(1, 1), tileAt(26, 29), tileAt(1, 29)];

// The first of those that tie.
const least = (choices, measure) => choices.reduce((best, each) => (measure(each) < measure(best) ? each : best));

function targetTile(game, ghost) {
  if (ghost.state === EYES) return DOORSTEP;
  if (tileOf(game.pacman) === 0) return CORNERS[ghost.who]; // He has no place yet during the head start.
  const post = postOf(game, ghost);
  return post === ghost.nextTile ? tileOf(game.pacman) : post;
}

// A junction has three exits or more, so there is a post for each ghost.
function postOf({ maze, pacman, ghosts }, ghost) {
  const ahead = maze.junctionAhead(tileOf(pacman), pacman.direction);
  const posts = [ahead, ...maze.exits[ahead].map((way) => maze.junctionAhead(neighbour(ahead, way), way))];
  const free = ghosts.filter(({ state, blue }) => state === ROAMING && !blue);
  return posts.find((post) => {
    const nearest = least(free, ({ nextTile }) => maze.stepsFrom(post)[nextTile]);
    free.splice(free.indexOf(nearest), 1);
    return nearest === ghost;
  });
}

function turnAlongPath(game, ghost) {
  const steps = game.maze.stepsFrom(targetTile(game, ghost));
  const ways = game.maze.exits[ghost.nextTile].filter((way) => way !== opposite(ghost.direction));
  return least(ways, (way) => steps[neighbour(ghost.nextTile, way)]);
}

function placeOfTarget(game, ghost) {
  const tile = targetTile(game, ghost);
  return [signedColumn(tile), rowOf(tile)];
}

export const PACK_POLICY = { turn: turnAlongPath, targetOf: placeOfTarget, scatters: false };
