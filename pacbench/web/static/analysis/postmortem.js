// For each death of a game, the last chance to have avoided it, in the words of `pacbench inspect`.

import { DIRECTIONS } from "../engine/geometry.js";
import { GHOST_NAMES } from "../engine/tables.js";
import { either, grouped, percent, secondsText } from "../text.js";
import { Search } from "./search.js";

const HORIZON_TICKS = 180;

export function postMortems({ events, decisions }) {
  return events.filter(({ kind }) => kind === "death").map((death) => {
    const last = decisions.findLast(({ frame }) => frame < death.frame);
    const escape = lastEscape(decisions, last, death);
    return { ...death, last, escape, summary: deathSummary(death, last, escape) };
  });
}

function lastEscape(decisions, last, death) {
  for (let number = last.number; decisions[number]?.game.rounds === last.game.rounds; number--) {
    const { game, legal, move, wait } = decisions[number];
    // From an early question, three seconds would not even reach the death.
    const until = Math.max(game.tick + HORIZON_TICKS, death.tick);
    const exits = legal.filter((way) => {
      const search = new Search();
      return way !== move && search.livesOn(game, search.after(game, DIRECTIONS.indexOf(way), wait), until);
    });
    if (exits.length) return { decision: decisions[number], exits };
  }
  return null;
}

function deathSummary(death, last, escape) {
  let text = `${GHOST_NAMES[death.ghost]} caught him at (${death.x},${death.y})`;
  if (!last.moved && last.outcome === "answer") {
    text += ` while he waited for an answer that took ${grouped(last.latency_ms)} ms`;
  } else if (!last.moved) {
    text += ` while he waited for the backup move (${last.outcome})`;
  }
  if (!escape) return `${text}. With answers this late, no other exit would have saved him.`;
  const { decision: { number, x, y, tick, outcome, move, odds }, exits } = escape;
  const mover = outcome === "answer" ? "he went" : "the backup rule sent him";
  text += `. Last chance: decision ${number} at (${x},${y}), ${secondsText(death.tick - tick, 1)} earlier, `;
  text += `where ${mover} ${move}. He could have survived by going ${either(exits)}`;
  const best = exits.reduce((one, other) => ((odds[other] ?? 0) > (odds[one] ?? 0) ? other : one));
  return best in odds ? `${text}; the model put ${percent(odds[best])} on ${best}.` : `${text}.`;
}
