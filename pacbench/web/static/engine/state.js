// Everything that a game remembers. The rules that change it are in the modules beside this.

import { BLINKY, CLYDE, INKY, PINKY, cloneGhost, clonePacman, ghostAtStart, pacmanAt } from "./actors.js";
import { draw } from "./chance.js";
import { LIVES, MAX_TICKS, levelOf } from "./tables.js";

export const COUNTER_OFF = -1;

export const levelState = (maze, number) => ({
  level: levelOf(number),
  pellets: new Uint8Array(maze.pellets.length).fill(1),
  pelletsLeft: maze.pellets.length,
  inkyCounter: 0,
  clydeCounter: 0,
  globalCounter: COUNTER_OFF,
});

export const roundState = () => ({
  pacman: pacmanAt(0, 0),
  ghosts: [BLINKY, PINKY, INKY, CLYDE].map(ghostAtStart),
  fright: 0, // half-steps
  freeze: 0,
  chain: 0,
  elroy: 0,
  fruitTimer: 0,
  noDotTimer: 0,
  modeClock: 0,
  modeFlips: 0,
  blueTurns: 0,
  houseMovesNext: false,
});

export const firstState = (seed, maze, policy) => cloneOf({
  seed,
  maze,
  policy,
  tick: 0,
  score: 0,
  lives: LIVES,
  rounds: 0,
  ...levelState(maze, 1),
  ...roundState(),
});

// Spelt out: spread copies take many shapes, which makes every rule several times slower.
export const cloneOf = (game) => ({
  seed: game.seed, maze: game.maze, policy: game.policy,
  tick: game.tick, score: game.score, lives: game.lives, rounds: game.rounds,
  level: game.level, pellets: game.pellets.slice(), pelletsLeft: game.pelletsLeft,
  inkyCounter: game.inkyCounter, clydeCounter: game.clydeCounter, globalCounter: game.globalCounter,
  pacman: clonePacman(game.pacman), ghosts: game.ghosts.map(cloneGhost),
  fright: game.fright, freeze: game.freeze, chain: game.chain, elroy: game.elroy,
  fruitTimer: game.fruitTimer, noDotTimer: game.noDotTimer, modeClock: game.modeClock,
  modeFlips: game.modeFlips, blueTurns: game.blueTurns, houseMovesNext: game.houseMovesNext,
  onTick: null, onEvent: null, // Onlookers. They must not change the game, and a clone has none.
});

export const isOver = (game) => game.lives === 0 || game.tick >= MAX_TICKS;
export const isChasing = (game) => game.modeFlips % 2 === 1 || !game.policy.scatters;

export function drawForRound(game, label, choices) {
  return draw(game.seed, `${game.level.number}:${LIVES - game.lives}:${label}`, choices);
}

// Scores an event. Nothing else adds to the score.
export function report(game, kind, points = 0, ghost = null) {
  game.score += points;
  game.onEvent?.(game, kind, points, ghost);
}
