// A game under way is kept in this tab, so that a reload or a look at another page does not end it.

import { Match } from "./match.js";

const KEY = `pacbench-game-under-way ${location.pathname}`;

// Null forgets the game. Returns false if the browser would not keep it.
export function keepUnfinished(match) {
  try {
    if (match) sessionStorage.setItem(KEY, JSON.stringify(match.snapshot()));
    else sessionStorage.removeItem(KEY);
    return true;
  } catch {
    return false;
  }
}

export function unfinishedMatch() {
  try {
    return Match.fromSnapshot(JSON.parse(sessionStorage.getItem(KEY)));
  } catch {
    return null; // There is none, or the browser keeps nothing.
  }
}
