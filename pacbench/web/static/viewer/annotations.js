// A decision on the maze: its wait, its odds, and the exits that would have been better.

import { STEPS } from "../engine/actors.js";
import { DIRECTIONS } from "../engine/geometry.js";
import { percent, secondsText } from "../text.js";

const ODDS_TICKS = 40;
const ARROW_PIXELS = 30; // Past the labels.

export function annotateDecision(painter, film, frame, betterExits) {
  const { colours } = ART;
  const decision = film.decisionAt(frame);
  const junction = film.frames[decision.frame].pacman;
  const sinceMove = film.frames[frame].tick - decision.tick - decision.wait;
  const isBackup = decision.outcome !== "answer";
  painter.faded((ODDS_TICKS - sinceMove) / 12, () => {
    for (const way of betterExits(decision)) painter.arrow(junction, way, ARROW_PIXELS, colours.better);
    if (sinceMove < 0) {
      const text = `${isBackup ? decision.outcome : "waiting"} ${secondsText(-sinceMove, 1)}`;
      painter.countdown(junction, -sinceMove / decision.wait, text);
      return;
    }
    for (const way of decision.legal) {
      const [across, down] = STEPS[DIRECTIONS.indexOf(way)];
      const spot = [junction.x + across * 17, junction.y + down * 15];
      const text = way in decision.odds ? percent(decision.odds[way]) : null;
      if (way === decision.move) {
        const colour = isBackup ? colours.backup : colours.answer;
        painter.label(isBackup ? "backup" : (text ?? way), ...spot, colours.floor, 5.5, colour);
      } else if (text) {
        painter.label(text, ...spot, colours.white, 5.5, "#2b3566");
      }
    }
  });
}
