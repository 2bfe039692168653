// The maze and its geometry. A tile is one number: row * 32 + column.

const LAYOUT = [
  "############################",
  "#............##............#",
  "#.####.#####.##.#####.####.#",
  "#o####.#####.##.#####.####o#",
  "#.####.#####.##.#####.####.#",
  "#..........................#",
  "#.####.##.########.##.####.#",
  "#.####.##.########.##.####.#",
  "#......##....##....##......#",
  "######.#####_##_#####.######",
  "######.#####_##_#####.######",
  "######.##__________##.######",
  "######.##_###--###_##.######",
  "######.##_#HHHHHH#_##.######",
  "______.___#HHHHHH#___.______",
  "######.##_#HHHHHH#_##.######",
  "######.##_########_##.######",
  "######.##__________##.######",
  "######.##_########_##.######",
  "######.##_########_##.######",
  "#............##............#",
  "#.####.#####.##.#####.####.#",
  "#.####.#####.##.#####.####.#",
  "#o..##.......__.......##..o#",
  "###.##.##.########.##.##.###",
  "###.##.##.########.##.##.###",
  "#......##....##....##......#",
  "#.##########.##.##########.#",
  "#.##########.##.##########.#",
  "#..........................#",
  "############################",
];
const COLUMNS = 28;
const TUNNEL_ROW = 14;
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

function symbolAt(tile) {
  if (columnOf(tile) < COLUMNS) return LAYOUT[rowOf(tile)][columnOf(tile)];
  return rowOf(tile) === TUNNEL_ROW ? "_" : "#";
}

const isFloor = (tile) => "._o".includes(symbolAt(tile));
const TILES = Array.from({ length: LAYOUT.length * RING }, (_, tile) => tile);
export const EXITS = TILES.map((tile) =>
  [UP, LEFT, DOWN, RIGHT].filter((way) => isFloor(tile) && isFloor(neighbour(tile, way))),
);

export const isOpen = (tile, direction) => EXITS[tile].includes(direction);
export const isJunction = (tile) => EXITS[tile].length > 2;
export const isEnergizer = (tile) => symbolAt(tile) === "o";
export const isTunnel = (tile) =>
  rowOf(tile) === TUNNEL_ROW && (columnOf(tile) <= 4 || columnOf(tile) >= 23);

export const JUNCTIONS = TILES.filter(isJunction);
export const PELLETS = TILES.filter((tile) => ".o".includes(symbolAt(tile)));
export const PELLET_INDEX = TILES.map((tile) => PELLETS.indexOf(tile));
export const NO_UP_TILES = [tileAt(12, 11), tileAt(15, 11), tileAt(12, 23), tileAt(15, 23)];

// Straight on if that is open, else the first exit that is not straight back.
export function wayOnward(tile, heading) {
  return isOpen(tile, heading) ? heading : EXITS[tile].find((way) => way !== opposite(heading));
}
