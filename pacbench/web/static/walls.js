// A maze's walls as a path with rounded corners. Outlines run through the centres of wall tiles.

import { COLUMNS, ROWS, TUNNEL_ROW } from "./engine/geometry.js";
import { clamp } from "./text.js";

const WHOLE_MAZE = { left: -1, right: COLUMNS, top: -1, bottom: ROWS };
const wallPaths = new WeakMap();

// A hidden tile counts as the nearest one in sight, or the outlines' bends would give it away.
function isWall({ layout, sight }, column, row) {
  if (column < -1 || column > COLUMNS || row < -1 || row > ROWS) return false;
  [column, row] = [clamp(column, sight.left, sight.right), clamp(row, sight.top, sight.bottom)];
  const symbol = layout[row]?.[column];
  return symbol ? "#H-".includes(symbol) : row !== TUNNEL_ROW;
}

// Of the square between four tile centres.
const isSolid = (maze, x, y) => [0, 1].every((across) => [0, 1].every((down) => isWall(maze, x + across, y + down)));

// For each corner of an outline, the one that follows it.
function wallEdges(maze) {
  const following = new Map();
  for (let y = -1; y < ROWS; y++) {
    for (let x = -1; x < COLUMNS; x++) {
      const corners = [[x, y], [x + 1, y], [x + 1, y + 1], [x, y + 1]];
      [[x, y - 1], [x + 1, y], [x, y + 1], [x - 1, y]].forEach((beyond, side) => {
        const isEdge = isSolid(maze, x, y) && !isSolid(maze, ...beyond);
        if (isEdge) following.set(`${corners[side]}`, corners[(side + 1) % 4]);
      });
    }
  }
  return following;
}

function traceWalls(maze) {
  const [path, following] = [new Path2D(), wallEdges(maze)];
  const halfway = ([x, y], [nextX, nextY]) => [(x + nextX) / 2, (y + nextY) / 2];
  for (let corner of following.values()) {
    const loop = [];
    for (let next; (next = following.get(`${corner}`)); corner = next) {
      following.delete(`${corner}`);
      loop.push(corner.map((place) => place * 8 + 4));
    }
    path.moveTo(...halfway(loop.at(-1), loop[0]));
    loop.forEach((point, at) => path.quadraticCurveTo(...point, ...halfway(point, loop[(at + 1) % loop.length])));
    path.closePath();
  }
  return path;
}

export function wallsOf(maze, sight = WHOLE_MAZE) {
  const key = JSON.stringify(sight);
  if (wallPaths.get(maze)?.key !== key) wallPaths.set(maze, { key, path: traceWalls({ layout: maze.layout, sight }) });
  return wallPaths.get(maze).path;
}
