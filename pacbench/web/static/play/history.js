// The player's own games, kept in this browser: the best few, and the latest few.

import { byId, element, grouped, stemOf } from "../text.js";

const [STORE, KEPT_OF_EACH] = ["pacbench-games", 10];

function storedGames() {
  try {
    return JSON.parse(localStorage.getItem(STORE)).filter(({ score, text }) => score >= 0 && typeof text === "string");
  } catch {
    return []; // There are none yet, or the browser keeps nothing.
  }
}

const bestFirst = (games) => [...games].sort((one, other) => other.score - one.score);

// Returns false if the browser would not keep it.
export function keepGame(game) {
  const games = [game, ...storedGames()];
  const best = bestFirst(games).slice(0, KEPT_OF_EACH);
  try {
    localStorage.setItem(STORE, JSON.stringify(games.filter((each, age) => age < KEPT_OF_EACH || best.includes(each))));
    return true;
  } catch {
    return false;
  }
}

export function offerReplay(link, { seed, text }) {
  URL.revokeObjectURL(link.href);
  link.href = URL.createObjectURL(new Blob([text], { type: "application/jsonl" }));
  link.download = `human-${stemOf(seed)}.jsonl`;
}

export function showHistory(watch) {
  const games = storedGames();
  byId("history").hidden = !games.length;
  for (const old of byId("games").querySelectorAll("a")) URL.revokeObjectURL(old.href);
  byId("games").replaceChildren(...bestFirst(games).map((game) => {
    const link = element("a", "", "Download");
    const button = Object.assign(element("button", "", "Watch"), { onclick: () => watch(game.text) });
    offerReplay(link, game);
    const facts = `seed ${game.seed}, ${game.rules}${game === games[0] ? ", your latest" : ""}`;
    return element("li", "", element("strong", "", grouped(game.score)), element("span", "muted", facts), button, link);
  }));
}
