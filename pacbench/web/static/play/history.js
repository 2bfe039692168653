// The player's own games, kept in this browser: the best few, and the latest few. Each view has its own.

import { byId, element, grouped, stemOf } from "../text.js";

const STORES = { full: "pacbench-games", fog: "pacbench-games-in-fog" };
const KEPT_OF_EACH = 10;

function storedGames(view) {
  try {
    const games = JSON.parse(localStorage.getItem(STORES[view]));
    return games.filter(({ score, text }) => score >= 0 && typeof text === "string");
  } catch {
    return []; // There are none yet, or the browser keeps nothing.
  }
}

const bestFirst = (games) => [...games].sort((one, other) => other.score - one.score);

// Returns false if the browser would not keep it.
export function keepGame(game, view) {
  const games = [game, ...storedGames(view)];
  const best = bestFirst(games).slice(0, KEPT_OF_EACH);
  const kept = games.filter((each, age) => age < KEPT_OF_EACH || best.includes(each));
  try {
    localStorage.setItem(STORES[view], JSON.stringify(kept));
    return true;
  } catch {
    return false;
  }
}

export function offerReplay(link, { seed, text }, view) {
  URL.revokeObjectURL(link.href);
  link.href = URL.createObjectURL(new Blob([text], { type: "application/jsonl" }));
  link.download = `human-${view === "fog" ? "fog-" : ""}${stemOf(seed)}.jsonl`;
}

export function showHistory(watch, view) {
  const games = storedGames(view);
  byId("history").hidden = !games.length;
  for (const old of byId("games").querySelectorAll("a")) URL.revokeObjectURL(old.href);
  byId("games").replaceChildren(...bestFirst(games).map((game) => {
    const link = element("a", "", "Download");
    const button = Object.assign(element("button", "", "Watch"), { onclick: () => watch(game.text) });
    offerReplay(link, game, view);
    const facts = `seed ${game.seed}, ${game.rules}${game === games[0] ? ", your latest" : ""}`;
    return element("li", "", element("strong", "", grouped(game.score)), element("span", "muted", facts), button, link);
  }));
}
