// The packed state that replays hash. docs/replays.md gives the layout.

export const TOTALS_SIZE = 10; // tick, score, lives, level

const littleEndian = (number, size) => Array.from({ length: size }, (_, byte) => number >>> (8 * byte));

export function packState(game) {
  const { pacman } = game;
  return Uint8Array.of(
    ...littleEndian(game.tick, 4), ...littleEndian(game.score, 4), game.lives, game.level.number,
    pacman.x, pacman.y, pacman.direction,
    ...game.ghosts.flatMap((ghost) => [ghost.x, ghost.y, ghost.direction, ghost.state, ghost.blue]),
    ...littleEndian(game.fright, 2), ...littleEndian(game.fruitTimer, 2),
    ...game.pellets,
  );
}
