// One tick of a round: the order in which the rules apply, and collisions.

import { EATEN, ENTERING, EYES, ROAMING, tileOf } from "./actors.js";
import { flyHome, recomputeElroy, roam, runFrightTimer, runModeClock } from "./ghosts.js";
import { enter, moveInside, releaseByCounters, runNoDotTimer } from "./house.js";
import { act } from "./pacman.js";
import { report } from "./state.js";
import { FIRST_GHOST_POINTS, FREEZE_TICKS } from "./tables.js";

// Returns the event that cut it short, if one did: "ghost", "death" or "cleared".
export function runTick(game, withPacman) {
  let outcome = null;
  if (game.freeze > 0) {
    runFrozenTick(game);
  } else {
    outcome = runHalfStep(game, withPacman) ?? runHalfStep(game, withPacman);
    if (outcome === "death" || outcome === "cleared") return outcome;
    if (outcome === null) {
      if (game.houseMovesNext) game.ghosts.forEach(moveInside);
      game.houseMovesNext = !game.houseMovesNext;
      if (game.fright === 0) runModeClock(game);
    }
  }
  runNoDotTimer(game);
  if (game.fruitTimer > 0) game.fruitTimer--;
  return outcome;
}

function runFrozenTick(game) {
  moveEyes(game);
  moveEyes(game);
  if (--game.freeze > 0) return;
  for (const ghost of game.ghosts) {
    if (ghost.state === EATEN) ghost.state = EYES;
  }
}

function runHalfStep(game, withPacman) {
  moveEyes(game);
  if (withPacman) {
    act(game);
    if (game.pelletsLeft === 0) {
      report(game, "cleared");
      return "cleared";
    }
    if (meetsAGhost(game)) return collide(game);
  }
  for (let who = 0; who < 4; who++) roam(game, game.ghosts[who]);
  if (withPacman && meetsAGhost(game)) return collide(game);
  if (game.fright > 0) runFrightTimer(game);
  releaseByCounters(game);
  recomputeElroy(game);
  return null;
}

function moveEyes(game) {
  for (let who = 0; who < 4; who++) { // By index, which is quick even before the browser optimises it.
    const ghost = game.ghosts[who];
    if (ghost.state === EYES) flyHome(game, ghost);
    else if (ghost.state === ENTERING) enter(ghost);
  }
}

const meets = (game, ghost) => ghost.state === ROAMING && tileOf(ghost) === tileOf(game.pacman);

function meetsAGhost(game) {
  const { ghosts } = game;
  return meets(game, ghosts[0]) || meets(game, ghosts[1]) || meets(game, ghosts[2]) || meets(game, ghosts[3]);
}

function collide(game) {
  const met = game.ghosts.filter((ghost) => meets(game, ghost));
  const killer = met.find((ghost) => !ghost.blue);
  if (killer) {
    game.lives--;
    report(game, "death", 0, killer.who);
    return "death";
  }
  for (const ghost of met) {
    ghost.state = EATEN;
    game.freeze += FREEZE_TICKS;
    report(game, "ghost", FIRST_GHOST_POINTS << game.chain++, ghost.who);
  }
  return "ghost";
}
