// What every maze shares. A tile is one number: row * 32 + column.

export const [COLUMNS, ROWS] = [28, 31];
export const TUNNEL_ROW = 14;
export const RING = 32; // The tunnel row has four more columns, hidden off the screen.

// This order breaks every tie.
export const [UP, LEFT, DOWN, RIGHT] = [0, 1, 2, 3];
export const DIRECTIONS = ["up", "left", "down", "right"];

export const [DOOR_X, DOOR_Y] = [111, 92];
export const [FRUIT_X, FRUIT_Y] = [111, 140];

export const opposite = (direction) => direction ^ 2;
export const clockwise = (direction) => (direction + 3) & 3;
export const tileAt = (column, row) => row * RING + column;
export const columnOf = (tile) => tile & 31;
export const rowOf = (tile) => tile >> 5;

// As ghosts reckon it: the hidden 30 and 31 lie left of the maze.
export const signedColumn = (tile) => columnOf(tile) - (columnOf(tile) >= 30 ? RING : 0);
export const shownColumn = (tile) => Math.max(0, Math.min(COLUMNS - 1, signedColumn(tile)));

export function neighbour(tile, direction) {
  if (direction === UP) return tile - RING;
  if (direction === DOWN) return tile + RING;
  return tileAt((columnOf(tile) + (direction === LEFT ? 31 : 1)) & 31, rowOf(tile));
}

export const TILES = Array.from({ length: ROWS * RING }, (_, tile) => tile);
export const isTunnel = (tile) =>
  rowOf(tile) === TUNNEL_ROW && (columnOf(tile) <= 4 || columnOf(tile) >= 23);
