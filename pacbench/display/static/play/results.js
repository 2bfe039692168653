// After a game: the player's score among the entries' on that seed, and the replay to keep.

import { byId, element, grouped } from "../text.js";

function standingRow({ name, tags, score, page, command }, place) {
  const figure = page ? element("a", "", grouped(score)) : grouped(score);
  if (page) figure.href = page;
  const labels = tags.flatMap((tag) => [" ", element("span", "tag", tag)]);
  const who = element("span", "", name, ...labels, command ? element("code", "muted", command) : "");
  return element("li", "", element("span", "muted", place + 1), who, element("strong", "", figure));
}

export function showResults(match, entries) {
  const { seed, score } = match.referee.game;
  const stem = `seed-${String(seed).padStart(3, "0")}`;
  const others = entries
    .filter(({ rules, scores }) => rules === match.referee.rules && seed in scores)
    .map(({ folder, scores, ...entry }) => ({
      ...entry,
      score: scores[seed],
      page: folder && `${folder}/${stem}.html`,
    }));
  const you = { name: "You", tags: [], score };
  const everyone = [you, ...others].sort((one, other) => other.score - one.score);
  byId("standings").replaceChildren(...everyone.map(standingRow));
  byId("standings").children[everyone.indexOf(you)].className = "you";
  const beaten = others.filter((other) => other.score < score).length;
  byId("outcome").textContent =
    `You scored ${grouped(score)} on seed ${seed}` +
    (others.length ? `, more than ${beaten} of ${others.length} entries.` : ".");
  const link = byId("download");
  URL.revokeObjectURL(link.href);
  link.href = URL.createObjectURL(new Blob([match.replayText()], { type: "application/jsonl" }));
  link.download = `human-${stem}.jsonl`;
  byId("command").textContent = `pacbench review ${link.download}`;
}
