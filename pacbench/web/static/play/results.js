// After a game: the player's score among the entries' on that seed, and the replay to keep.

import { byId, counted, element, grouped, stemOf } from "../text.js";
import { keepGame, offerReplay, showHistory } from "./history.js";

function standingRow({ name, tags, score, page, command }, _, everyone) {
  const link = Object.assign(element("a", "", "Watch its game"), { href: page, title: `The game of ${name}` });
  const labels = tags.flatMap((tag) => [" ", element("span", "tag", tag)]);
  const who = element("span", "", name, ...labels, command ? element("code", "muted", command) : "", page ? link : "");
  const place = 1 + everyone.filter((other) => other.score > score).length;
  return element("li", "", element("span", "muted", place), who, element("strong", "", grouped(score)));
}

function comparison(score, others) {
  const beaten = others.filter((other) => other.score < score).length;
  const tied = others.filter((other) => other.score === score).length;
  const ties = tied ? `, and ties with ${tied}` : "";
  return others.length ? ` That beats ${beaten} of ${counted(others.length, "entry", "entries")}${ties}.` : "";
}

export function showResults(match, entries) {
  const { game: { seed, score }, rules } = match.referee;
  const others = entries
    .filter((entry) => entry.rules === rules && seed in entry.scores)
    .map(({ folder, scores, ...entry }) => ({
      ...entry,
      score: scores[seed],
      page: folder && `${folder}/${stemOf(seed)}.html`,
    }));
  const you = { name: "You", tags: [], score };
  const everyone = [you, ...others].sort((one, other) => other.score - one.score);
  byId("standings").replaceChildren(...everyone.map(standingRow));
  byId("standings").children[everyone.indexOf(you)].className = "you";
  byId("outcome").textContent = `You scored ${grouped(score)} on seed ${seed}.${comparison(score, others)}`;
  const game = { seed, rules, score, text: match.replayText() };
  byId("not-kept").hidden = keepGame(game);
  showHistory();
  offerReplay(byId("download"), game);
  byId("command").textContent = `pacbench review ${byId("download").download}`;
}
