// Which exits of a junction are right, and which skill that takes. docs/judging.md defines them.

import { DIRECTIONS } from "../engine/geometry.js";
import { Search } from "./search.js";

const [SAFE_TICKS, POINTS_TICKS] = [300, 150];
const [AS_GOOD_POINTS, GRAZE_LEAD, HUNT_LEAD] = [20, 50, 150];
const UNJUDGED = { skill: null, right: [] };

export function judge(position, legal) {
  const game = { ...position, seed: -1 }; // So that a blue ghost's real turns stay unknown.
  const search = new Search();
  const after = Object.fromEntries(legal.map((way) => [way, search.after(game, DIRECTIONS.indexOf(way))]));
  const safe = legal.filter((way) => search.livesOn(game, after[way], game.tick + SAFE_TICKS));
  let found = UNJUDGED;
  if (safe.length === legal.length) {
    found = byPoints(legal, legal.map((way) => search.mostPoints(game, after[way], game.tick + POINTS_TICKS)));
  } else if (safe.length) {
    const isPlain = legal.every((way) => safe.includes(way) || after[way].lives < game.lives);
    found = { skill: isPlain ? "dodge" : "trap", right: safe };
  }
  return search.hasGivenUp ? UNJUDGED : found;
}

// For a wrong move, the right exits that could still have saved him once he had waited.
export function betterExits({ game, wait, move }, { skill, right }) {
  if (!skill || right.includes(move)) return [];
  return right.filter((way) => {
    const search = new Search();
    return !wait || search.livesOn(game, search.after(game, DIRECTIONS.indexOf(way), wait), game.tick + SAFE_TICKS);
  });
}

function byPoints(legal, points) {
  const losses = points.map((each) => Math.max(...points) - each);
  const lead = Math.min(...losses.filter((loss) => loss > AS_GOOD_POINTS));
  if (lead < GRAZE_LEAD || lead === Infinity) return UNJUDGED;
  const right = legal.filter((_, index) => losses[index] <= AS_GOOD_POINTS);
  return { skill: lead < HUNT_LEAD ? "graze" : "hunt", right };
}
