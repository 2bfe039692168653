// The mazes of `wild-1`: a lattice of corridors, some of which are filled in.

import { draw } from "./chance.js";
import {
  COLUMNS, DOWN, LEFT, RIGHT, RING, ROWS, TILES, TUNNEL_ROW, UP, columnOf, neighbour, opposite, rowOf, tileAt,
} from "./geometry.js";

const UPPER_ROWS = [[4, 7], [4, 8], [5, 8]];
const LOWER_ROWS = [[20, 23, 26], [20, 23, 26], [20, 24], [20, 25], [21, 25], [21, 26], [22, 26]];
const [LONGEST_CORRIDOR, MOST_CELLS, PELLETS_A_SIDE] = [20, 4, 122];
const MIDDLE = 13; // The last column of the left half.
const HOUSE = ["###--###", "#HHHHHH#", "#HHHHHH#", "#HHHHHH#", "########"]; // From (10,12).
const LEFT_HALF = TILES.filter((tile) => columnOf(tile) <= MIDDLE);

class Plan {
  tiles = TILES.map((tile) => (rowOf(tile) === TUNNEL_ROW ? "_" : "#"));

  constructor(columns, rows) {
    for (const tile of LEFT_HALF) {
      const [column, row] = [columnOf(tile), rowOf(tile)];
      const isBesideHouse = row > 11 && row < 17;
      const isAcross = rows.includes(row) && column >= 1 && !(isBesideHouse && column > 9);
      const isDown = columns.slice(...(isBesideHouse ? [1, 3] : [])).includes(column) && row >= 1 && row < ROWS - 1;
      const isBare = (column >= 9 && row >= 11 && row <= 17) || (row === TUNNEL_ROW && column < columns[1]);
      if (isAcross || isDown) this.put(tile, isBare ? "_" : ".");
      else if (column > 0) this.put(tile, "#");
    }
    this.blocks = Array.from({ length: 4 * rows.length }, () => ({ size: 1 })); // Of each cell.
  }

  get dots() {
    return LEFT_HALF.filter((tile) => this.tiles[tile] === ".");
  }

  // And its mirror image.
  put(tile, symbol) {
    this.tiles[tile] = this.tiles[tileAt(COLUMNS - 1 - columnOf(tile), rowOf(tile))] = symbol;
  }

  tryFilling({ ends, between, cell, otherCell }) {
    const [block, other] = [this.blocks[cell], this.blocks[otherCell] ?? { size: MOST_CELLS - 1 }];
    if (block === other || block.size + other.size > MOST_CELLS) return;
    if (ends.some((end) => this.#exits(end).length < 3)) return;
    between.forEach((tile) => this.put(tile, "#"));
    if (this.dots.length < PELLETS_A_SIDE || ends.some((end) => this.#corridorThrough(end) > LONGEST_CORRIDOR)) {
      between.forEach((tile) => this.put(tile, "."));
      return;
    }
    block.size += other.size;
    this.blocks = this.blocks.map((each) => (each === other ? block : each));
  }

  #exits(tile) {
    return [UP, LEFT, DOWN, RIGHT].filter((way) => this.tiles[neighbour(tile, way)] !== "#");
  }

  // Its length, or 0 at a junction.
  #corridorThrough(point) {
    let steps = 0;
    for (const first of this.#exits(point)) {
      for (let [tile, way] = [point, first]; this.#exits(tile).length === 2; steps++) {
        tile = neighbour(tile, way);
        way = this.#exits(tile).find((onward) => onward !== opposite(way));
      }
    }
    return steps;
  }
}

// `otherCell` is null for the outside.
function linkFrom(start, stride, steps, cell, otherCell) {
  const between = Array.from({ length: steps - 1 }, (_, step) => start + (step + 1) * stride);
  return { ends: [start, start + steps * stride], between, cell, otherCell };
}

// Those that may be filled. A cell is numbered as the point at its top left corner is.
function linksOf(columns, rows) {
  return rows.flatMap((row, index) => columns.flatMap((column, place) => {
    const [start, cell, links] = [tileAt(column, row), 4 * index + place, []];
    const across = (columns[place + 1] ?? COLUMNS - 1 - column) - column;
    const isByTheHouse = row >= 11 && row <= 17 && place !== 1;
    if (row === 1 || row === ROWS - 2) {
      if (place === 3) links.push(linkFrom(start, 1, across, row === 1 ? cell : cell - 4, null));
    } else if (!isByTheHouse) {
      links.push(linkFrom(start, 1, across, cell, cell - 4));
    }
    if (row < ROWS - 2 && !(isByTheHouse && row < 17)) {
      const isOutermost = place === 0 || (row >= 11 && row < 17);
      links.push(linkFrom(start, RING, rows[index + 1] - row, cell, isOutermost ? null : cell - 1));
    }
    return links;
  }));
}

export function wildLayout(seed) {
  const pick = (label, choices) => choices[draw(seed, `maze:${label}`, choices.length)];
  const columns = [1, pick("column", [4, 5, 6]), 9, 12];
  const rows = [1, ...pick("upper", UPPER_ROWS), 11, TUNNEL_ROW, 17, ...pick("lower", LOWER_ROWS), ROWS - 2];
  const [plan, links] = [new Plan(columns, rows), linksOf(columns, rows)];
  while (links.length) plan.tryFilling(...links.splice(draw(seed, `maze:link:${links.length}`, links.length), 1));
  const fromTheHouse = (tile) => MIDDLE - columnOf(tile) + Math.abs(rowOf(tile) - TUNNEL_ROW);
  const dots = plan.dots.sort((one, other) => fromTheHouse(one) - fromTheHouse(other));
  for (const tile of dots.slice(0, -PELLETS_A_SIDE)) plan.put(tile, "_");
  const spots = plan.dots.filter((tile) => columnOf(tile) === 1 && !rows.includes(rowOf(tile)));
  plan.put(pick("energizer:upper", spots.filter((tile) => rowOf(tile) < TUNNEL_ROW)), "o");
  plan.put(pick("energizer:lower", spots.filter((tile) => rowOf(tile) > TUNNEL_ROW)), "o");
  HOUSE.forEach((text, index) => plan.tiles.splice(tileAt(10, 12 + index), text.length, ...text));
  return Array.from({ length: ROWS }, (_, row) => plan.tiles.slice(tileAt(0, row), tileAt(COLUMNS, row)).join(""));
}
