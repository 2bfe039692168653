// Draws the maze and its actors, in game pixels on a canvas of any size.

import { STEPS } from "./engine/actors.js";
import { DIRECTIONS, columnOf, rowOf } from "./engine/geometry.js";
import { sightIn, withoutHidden } from "./sight.js";
import { clamp, clockText, counted, element, grouped } from "./text.js";
import { wallsOf } from "./walls.js";

const [WIDTH, HEIGHT] = [224, 248];
export const REST_SECONDS = { round: 0.7, death: 1.4, cleared: 1.4 };

export function showHud({ score, level, tick, lives }, screen = document) {
  const [scoreBox, levelBox, timeBox, livesBox] = screen.querySelector(".hud").children;
  scoreBox.textContent = grouped(score);
  levelBox.textContent = `L${level}`;
  timeBox.textContent = clockText(tick);
  if (livesBox.ariaLabel !== counted(lives, "life", "lives")) {
    livesBox.ariaLabel = counted(lives, "life", "lives");
    livesBox.replaceChildren(...Array.from({ length: lives }, () => element("i", "")));
  }
}

// Between two ticks, except across the tunnel's wrap or into a new round.
function between(place, next, share) {
  const [across, down] = [next.x - place.x, next.y - place.y];
  const part = Math.abs(across) + Math.abs(down) > 4 ? 0 : share;
  return [place.x + across * part, place.y + down * part];
}

// Fog only shades the maze for a spectator. For the one who plays, it is opaque.
export function makePainter(canvas, { isFogOpaque = false } = {}) {
  const { colours } = ART;
  const pen = canvas.getContext("2d");

  function fill(colour, trace) {
    pen.beginPath();
    trace();
    pen.fillStyle = colour;
    pen.fill();
  }

  function stroke(colour, width, trace) {
    pen.beginPath();
    trace();
    pen.strokeStyle = colour;
    pen.lineWidth = width;
    pen.stroke();
  }

  const disc = (x, y, radius, colour) => fill(colour, () => pen.arc(x, y, radius, 0, 2 * Math.PI));

  function label(text, x, y, colour, size = 5.5, background = colours.floor) {
    pen.font = `700 ${size}px system-ui, "Liberation Sans", sans-serif`;
    const half = pen.measureText(text).width / 2 + 2;
    x = clamp(x, half, WIDTH - half);
    y = clamp(y, size * 0.7, HEIGHT - size * 0.7);
    fill(background, () => pen.roundRect(x - half, y - size * 0.7, half * 2, size * 1.4, 3));
    pen.fillStyle = colour;
    pen.fillText(text, x, y + size * 0.36);
  }

  function drawMaze(frame, walls, isFlashing) {
    fill(colours.floor, () => pen.rect(0, 0, WIDTH, HEIGHT));
    pen.fillStyle = colours.wall;
    pen.fill(walls);
    pen.strokeStyle = isFlashing ? colours.white : colours.edge;
    pen.lineWidth = 1.2;
    pen.stroke(walls);
    fill(colours.floor, () => pen.roundRect(...ART.house, 2));
    fill(colours.door, () => pen.rect(...ART.door));
    const pulse = 3.1 + 0.4 * Math.sin(frame.tick / 5);
    frame.maze.pellets.forEach((tile, pellet) => {
      const radius = frame.maze.isEnergizer(tile) ? pulse : 1.05;
      if (frame.pellets[pellet]) disc(columnOf(tile) * 8 + 4, rowOf(tile) * 8 + 4, radius, colours.pellet);
    });
    if (frame.fruit) {
      const [x, y] = ART.fruitSpot;
      stroke(colours.answer, 1.1, () => {
        pen.moveTo(x, y - 2);
        pen.quadraticCurveTo(x, y - 6, x + 4, y - 6);
      });
      disc(x, y + 1.5, 4.5, ART.fruitColours[frame.fruit]);
      disc(x - 1.6, y, 0.9, colours.white);
    }
  }

  function drawPacman(x, y, direction, halfMouth) {
    const [across, down] = STEPS[direction];
    const facing = Math.atan2(down, across);
    fill(colours.pacman, () => {
      pen.moveTo(x, y);
      pen.arc(x, y, 6.4, facing + halfMouth, facing + 2 * Math.PI - halfMouth);
    });
  }

  function drawGhost({ look, place }, colour, [x, y], position) {
    if (look === "unseen") return;
    if (look !== "eyes") {
      fill({ normal: colour, blue: colours.blue, flashing: colours.white }[look], () => {
        pen.arc(x, y - 0.2, 6.4, Math.PI, 0);
        for (let step = 0; step <= 24; step++) {
          const ripple = Math.cos((step * Math.PI) / 4 + position / 3);
          pen.lineTo(x + 6.4 - (step * 12.8) / 24, y + 5.4 + ripple);
        }
      });
    }
    const [across, down] = STEPS[place.direction];
    for (const side of [-2.6, 2.6]) {
      if (look === "normal" || look === "eyes") {
        disc(x + side + across * 0.6, y - 1.3 + down * 0.6, 2.1, colours.white);
        disc(x + side + across * 1.5, y - 1.3 + down * 1.5, 1.15, colours.blue);
      } else {
        const face = look === "blue" ? colours.pellet : colours.blue;
        disc(x + side * 0.8, y - 1.6, 1.05, face);
        stroke(face, 0.7, () => pen.arc(x, y + 4.4, 2.8, 1.2 * Math.PI, 1.8 * Math.PI));
      }
    }
  }

  function drawTarget([column, row], colour, from) {
    const [x, y] = [clamp(column * 8 + 4, 4, WIDTH - 4), clamp(row * 8 + 4, 4, HEIGHT - 4)];
    pen.setLineDash([1.5, 2]);
    stroke(colour, 0.6, () => {
      pen.moveTo(...from);
      pen.lineTo(x, y);
    });
    pen.setLineDash([]);
    stroke(colour, 1, () => pen.roundRect(x - 3.5, y - 3.5, 7, 7, 1.5));
  }

  // Its tip lies `reach` pixels from a place, pointing away, or else at the edge of the maze.
  function arrow({ x, y }, way, reach, colour) {
    const [across, down] = STEPS[DIRECTIONS.indexOf(way)];
    x = clamp(x + across * reach, 3, WIDTH - 3) - across * reach;
    y = clamp(y + down * reach, 3, HEIGHT - 3) - down * reach;
    const trace = () => {
      pen.moveTo(x + across * (reach - 4) - down * 4, y + down * (reach - 4) - across * 4);
      pen.lineTo(x + across * reach, y + down * reach);
      pen.lineTo(x + across * (reach - 4) + down * 4, y + down * (reach - 4) + across * 4);
    };
    stroke(colours.floor, 3.8, trace);
    stroke(colour, 2, trace);
  }

  function countdown({ x, y }, shareLeft, text) {
    const end = shareLeft * 2 * Math.PI - Math.PI / 2;
    stroke(colours.backup, 1.6, () => pen.arc(x, y, 8.4, -Math.PI / 2, end));
    label(text, x, y > 20 ? y - 15 : y + 15, colours.floor, 5.5, colours.backup);
  }

  function faded(opacity, draw) {
    pen.globalAlpha = clamp(opacity, 0, 1);
    draw();
    pen.globalAlpha = 1;
  }

  function drawBonuses({ events, frames }, frame) {
    for (const { points, frame: start } of events) {
      if (points && frame >= start && frame < start + 60) {
        label(String(points), frames[start].pacman.x, frames[start].pacman.y, ART.ghostColours[2], 7);
      }
    }
  }

  function drawFog({ left, right, top, bottom }) {
    pen.beginPath();
    pen.rect(0, 0, WIDTH, HEIGHT);
    pen.rect(left * 8, top * 8, (right - left + 1) * 8, (bottom - top + 1) * 8);
    pen.fillStyle = ART.fog.colour;
    faded(isFogOpaque ? 1 : ART.fog.opacity, () => pen.fill("evenodd"));
  }

  function fitCanvas() {
    const width = Math.round(canvas.clientWidth * devicePixelRatio);
    if (canvas.width !== width) [canvas.width, canvas.height] = [width, (width * HEIGHT) / WIDTH];
    pen.setTransform(width / WIDTH, 0, 0, width / WIDTH, 0, 0);
    pen.textAlign = "center";
    pen.lineCap = pen.lineJoin = "round";
  }

  // `rest` runs from 0 to 1 while playback rests at a death, a cleared level or a new round.
  // `annotate` draws under the actors.
  function paint(film, position, rest, annotate, showsTargets = false) {
    const number = Math.floor(position);
    const [whole, event] = [film.frames[number], film.rests.get(number)];
    const hides = film.isInFog && isFogOpaque;
    const frame = hides ? withoutHidden(whole) : whole;
    const walls = hides ? wallsOf(frame.maze, sightIn(frame)) : wallsOf(frame.maze);
    const next = film.frames[number + 1] ?? frame;
    const [x, y] = between(frame.pacman, next.pacman, position - number);
    fitCanvas();
    drawMaze(frame, walls, event === "cleared" && Math.floor(rest * 6) % 2 === 1);
    if (event === "death" && rest > 0.3 && rest < 1) {
      drawPacman(x, y, 0, Math.min(1, (rest - 0.3) / 0.55) * Math.PI * 0.999);
    } else {
      annotate();
      if (!frame.isFrozen) drawPacman(x, y, frame.pacman.direction, 0.45 + 0.38 * Math.sin((x + y) * 0.6));
      frame.ghosts.forEach((ghost, who) => {
        const spot = between(ghost.place, next.ghosts[who].place, position - number);
        if (showsTargets && ghost.target) drawTarget(ghost.target, ART.ghostColours[who], spot);
        drawGhost(ghost, ART.ghostColours[who], spot, position);
      });
      drawBonuses(film, number);
    }
    if (film.isInFog) drawFog(sightIn(frame));
  }

  const banner = (text, colour) => label(text, ...ART.fruitSpot, colour, 8);

  return { paint, label, arrow, countdown, faded, banner };
}
