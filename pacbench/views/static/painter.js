// Draws one moment of a film, in game pixels on a canvas of any size.

const DIRECTIONS = ["up", "left", "down", "right"];
const STEPS = [[0, -1], [-1, 0], [0, 1], [1, 0]];
const [NORMAL, BLUE, FLASHING, ONLY_EYES, UNSEEN] = [0, 1, 2, 3, 4];
const WIDTH = 224;
const HEIGHT = 248;
const ODDS_TICKS = 40;

const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const percent = (share) => `${Math.round(share * 100)}%`;

function makePainter(canvas, game, film) {
  const { art } = game;
  const { colours } = art;
  const pen = canvas.getContext("2d");
  const walls = new Path2D(art.walls);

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

  // Between two ticks, except across the tunnel's wrap or into a new round.
  function placeOf(actor, position) {
    const frame = Math.floor(position);
    const next = Math.min(frame + 1, film.lastFrame);
    const [across, down] = [actor.x[next] - actor.x[frame], actor.y[next] - actor.y[frame]];
    const share = Math.abs(across) + Math.abs(down) > 4 ? 0 : position - frame;
    return [actor.x[frame] + across * share, actor.y[frame] + down * share];
  }

  function drawMaze(frame, isFlashing) {
    fill(colours.floor, () => pen.rect(0, 0, WIDTH, HEIGHT));
    pen.fillStyle = colours.wall;
    pen.fill(walls);
    pen.strokeStyle = isFlashing ? colours.white : colours.edge;
    pen.lineWidth = 1.2;
    pen.stroke(walls);
    fill(colours.floor, () => pen.roundRect(...art.house, 2));
    fill(colours.door, () => pen.rect(...art.door));
    const pulse = 3.1 + 0.4 * Math.sin(film.tick[frame] / 5);
    art.pellets.forEach(([x, y, isEnergizer], pellet) => {
      if (film.hasPellet(pellet, frame)) disc(x, y, isEnergizer ? pulse : 1.05, colours.pellet);
    });
    if (film.has_fruit[frame]) {
      const [x, y] = art.fruitSpot;
      stroke(colours.answer, 1.1, () => {
        pen.moveTo(x, y - 2);
        pen.quadraticCurveTo(x, y - 6, x + 4, y - 6);
      });
      disc(x, y + 1.5, 4.5, art.fruitColours[film.level[frame] - 1]);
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

  function drawGhost(ghost, colour, position) {
    const frame = Math.floor(position);
    const look = ghost.look[frame];
    const [x, y] = placeOf(ghost, position);
    if (look === UNSEEN) return;
    if (look !== ONLY_EYES) {
      fill({ [NORMAL]: colour, [BLUE]: colours.blue, [FLASHING]: colours.white }[look], () => {
        pen.arc(x, y - 0.2, 6.4, Math.PI, 0);
        for (let step = 0; step <= 24; step++) {
          const ripple = Math.cos((step * Math.PI) / 4 + position / 3);
          pen.lineTo(x + 6.4 - (step * 12.8) / 24, y + 5.4 + ripple);
        }
      });
    }
    const [across, down] = STEPS[ghost.direction[frame]];
    for (const side of [-2.6, 2.6]) {
      if (look === NORMAL || look === ONLY_EYES) {
        disc(x + side + across * 0.6, y - 1.3 + down * 0.6, 2.1, colours.white);
        disc(x + side + across * 1.5, y - 1.3 + down * 1.5, 1.15, colours.blue);
      } else {
        const face = look === BLUE ? colours.pellet : colours.blue;
        disc(x + side * 0.8, y - 1.6, 1.05, face);
        stroke(face, 0.7, () => pen.arc(x, y + 4.4, 2.8, 1.2 * Math.PI, 1.8 * Math.PI));
      }
    }
  }

  function drawTarget(ghost, colour, position) {
    const frame = Math.floor(position);
    if (ghost.target_column[frame] === game.noTarget) return;
    const x = clamp(ghost.target_column[frame] * 8 + 4, 4, WIDTH - 4);
    const y = clamp(ghost.target_row[frame] * 8 + 4, 4, HEIGHT - 4);
    pen.setLineDash([1.5, 2]);
    stroke(colour, 0.6, () => {
      pen.moveTo(...placeOf(ghost, position));
      pen.lineTo(x, y);
    });
    pen.setLineDash([]);
    stroke(colour, 1, () => pen.roundRect(x - 3.5, y - 3.5, 7, 7, 1.5));
  }

  function drawDecision(frame) {
    const decision = game.decisions[film.decisionAt(frame)];
    const [x, y] = [film.x[decision.frame], film.y[decision.frame]];
    const sinceMove = film.tick[frame] - decision.tick - decision.wait;
    const isBackup = decision.outcome !== "answer";
    if (sinceMove < 0) {
      const end = (-sinceMove / decision.wait) * 2 * Math.PI - Math.PI / 2;
      stroke(colours.backup, 1.6, () => pen.arc(x, y, 8.4, -Math.PI / 2, end));
      const text = `${isBackup ? decision.outcome : "waiting"} ${(-sinceMove / 60).toFixed(1)} s`;
      label(text, x, y > 20 ? y - 15 : y + 15, colours.floor, 5.5, colours.backup);
      return;
    }
    pen.globalAlpha = clamp((ODDS_TICKS - sinceMove) / 12, 0, 1);
    for (const way of decision.legal) {
      const [across, down] = STEPS[DIRECTIONS.indexOf(way)];
      const spot = [x + across * 17, y + down * 13];
      const text = way in decision.odds ? percent(decision.odds[way]) : null;
      if (way === decision.move) {
        const colour = isBackup ? colours.backup : colours.answer;
        label(isBackup ? "backup" : (text ?? way), ...spot, colours.floor, 5.5, colour);
      } else if (text) {
        label(text, ...spot, colours.white, 5.5, "#2b3566");
      }
    }
    pen.globalAlpha = 1;
  }

  function drawBonuses(frame) {
    for (const { kind, frame: start, points } of game.events) {
      if ((kind === "ghost" || kind === "fruit") && frame >= start && frame < start + 60) {
        label(String(points), film.x[start], film.y[start], art.ghostColours[2], 7);
      }
    }
  }

  // `pause` runs from 0 to 1 while playback rests at a death, a cleared level or a new round.
  return function paint(position, pause, showsTargets) {
    const width = Math.round(canvas.clientWidth * devicePixelRatio);
    if (canvas.width !== width) [canvas.width, canvas.height] = [width, (width * HEIGHT) / WIDTH];
    pen.setTransform(width / WIDTH, 0, 0, width / WIDTH, 0, 0);
    pen.textAlign = "center";
    const frame = Math.floor(position);
    const event = film.roundEvents.get(frame);
    const [x, y] = placeOf(film, position);
    drawMaze(frame, event === "cleared" && Math.floor(pause * 6) % 2 === 1);
    if (event === "death" && pause > 0.3 && pause < 1) {
      drawPacman(x, y, 0, Math.min(1, (pause - 0.3) / 0.55) * Math.PI * 0.999);
      return;
    }
    drawDecision(frame);
    if (!film.is_frozen[frame]) {
      drawPacman(x, y, film.direction[frame], 0.45 + 0.38 * Math.sin((x + y) * 0.6));
    }
    film.ghosts.forEach((ghost, who) => {
      if (showsTargets) drawTarget(ghost, art.ghostColours[who], position);
      drawGhost(ghost, art.ghostColours[who], position);
    });
    drawBonuses(frame);
    if (frame === film.lastFrame) {
      label(game.end === "time" ? "TIME UP" : "GAME OVER", ...art.fruitSpot, art.ghostColours[0], 8);
    } else if (event === "round" && pause < 1) {
      label("READY", ...art.fruitSpot, colours.pacman, 8);
    }
  };
}
