// One maze: its walls, its pellets, and the lengths of the paths through it.

import {
  COLUMNS, DOWN, LEFT, RIGHT, TILES, TUNNEL_ROW, UP, columnOf, neighbour, opposite, rowOf,
} from "./geometry.js";

// In a layout, # is wall, . dot, o energizer, _ bare floor, - door and H house.
export class Maze {
  #steps = new Map();

  constructor(layout) {
    this.layout = layout;
    const isFloor = (tile) => "._o".includes(this.#symbolAt(tile));
    this.exits = TILES.map((tile) =>
      [UP, LEFT, DOWN, RIGHT].filter((way) => isFloor(tile) && isFloor(neighbour(tile, way))),
    );
    this.junctions = TILES.filter((tile) => this.isJunction(tile));
    this.pellets = TILES.filter((tile) => ".o".includes(this.#symbolAt(tile)));
    this.pelletIndex = TILES.map((tile) => this.pellets.indexOf(tile));
  }

  #symbolAt(tile) {
    if (columnOf(tile) < COLUMNS) return this.layout[rowOf(tile)][columnOf(tile)];
    return rowOf(tile) === TUNNEL_ROW ? "_" : "#";
  }

  isOpen(tile, direction) {
    return this.exits[tile].includes(direction);
  }

  isJunction(tile) {
    return this.exits[tile].length > 2;
  }

  isEnergizer(tile) {
    return this.#symbolAt(tile) === "o";
  }

  // Straight on if that is open, else the first exit that is not straight back.
  wayOnward(tile, heading) {
    return this.isOpen(tile, heading) ? heading : this.exits[tile].find((way) => way !== opposite(heading));
  }

  // The tile itself, if it is one.
  junctionAhead(tile, heading) {
    while (!this.isJunction(tile)) {
      heading = this.wayOnward(tile, heading);
      tile = neighbour(tile, heading);
    }
    return tile;
  }

  // To each tile, by the shortest path.
  stepsFrom(start) {
    if (!this.#steps.has(start)) {
      const [steps, reached] = [new Int16Array(TILES.length).fill(-1), [start]];
      steps[start] = 0;
      for (const tile of reached) {
        for (const beyond of this.exits[tile].map((way) => neighbour(tile, way))) {
          if (steps[beyond] >= 0) continue;
          steps[beyond] = steps[tile] + 1;
          reached.push(beyond);
        }
      }
      this.#steps.set(start, steps);
    }
    return this.#steps.get(start);
  }
}
