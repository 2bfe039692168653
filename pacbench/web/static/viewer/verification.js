// Plays a page's inputs again, and trusts nothing else that the page says of the game.

import { DIRECTIONS } from "../engine/geometry.js";
import { isOver } from "../engine/state.js";
import { Film } from "../film.js";
import { Referee } from "../referee.js";

const ODDS_SCALE = 10000;

// An input is a latency, a direction or the cause of a backup move, and perhaps odds and notes.
export function verifiedFilm({ rules, seed, clock, deadline_ms: deadlineMs, view, inputs, ending }) {
  const isRealClock = ["realtime", "paused"].includes(clock);
  if (!isRealClock || !Number.isInteger(seed)) throw new Error("it names no real clock or seed");
  const film = new Film(new Referee(seed, clock, deadlineMs, rules), view);
  for (const [latency, answer, shares, notes] of inputs) {
    if (isOver(film.referee.game)) throw new Error("its answers go on after the game is over");
    if (!(latency >= 0 && latency <= deadlineMs)) throw new Error("an answer came after the deadline");
    const said = DIRECTIONS.includes(answer) ? { outcome: "answer", choice: answer } : { outcome: answer };
    const given = (shares ?? []).flatMap((share, way) =>
      share === null ? [] : [[DIRECTIONS[way], share / ODDS_SCALE]],
    );
    film.play({ ...said, latency_ms: latency }, { odds: Object.fromEntries(given), notes: notes ?? {} });
  }
  if (!isOver(film.referee.game)) throw new Error("its answers end before the game does");
  const found = film.referee.ending();
  const wrong = Object.keys(found).find((key) => found[key] !== ending[key]);
  if (wrong) throw new Error(`its answers give another ${wrong} than it claims`);
  return film;
}
