// After a game: the player's score among the entries' on that seed, and the replay to keep.

import { byId, counted, element, grouped, stemOf } from "../text.js";
import { offerReplay } from "./history.js";

function standingRow({ name, tags, score, page, command }, _, everyone) {
  const link = Object.assign(element("a", "", "Watch its game"), { href: page, title: `The game of ${name}` });
  const labels = tags.flatMap((tag) => [" ", element("span", "tag", tag)]);
  const ways = [command ? element("code", "muted", command) : "", page ? link : ""];
  const who = element("span", "", element("bdi", "", name), ...labels, ...ways);
  const place = 1 + everyone.filter((other) => other.score > score).length;
  return element("li", "", element("span", "muted", place), who, element("strong", "", grouped(score)));
}

function comparison(score, others, which = "") {
  const beaten = others.filter((other) => other.score < score).length;
  const tied = others.filter((other) => other.score === score).length;
  const ties = tied ? `, and ties with ${tied}` : "";
  return others.length ? ` That beats ${beaten} of ${counted(others.length, "entry", "entries")}${which}${ties}.` : "";
}

// Those that played in fog are counted apart from the rest, and the player's like come first.
function comparisons(score, others, isInFog) {
  const [foggy, clear] = [true, false].map((wanted) => others.filter((other) => other.is_in_fog === wanted));
  if (!isInFog && !foggy.length) return comparison(score, others);
  const both = [comparison(score, foggy, " that played in fog"), comparison(score, clear, " that had no fog")];
  return (isInFog ? both : both.reverse()).join("");
}

// `onlySeed` is set on a page of `pacbench play`, which holds the entries' scores for that seed alone.
function whyAlone(entries, seed, rules, isInFog, onlySeed) {
  if (onlySeed !== null && seed !== onlySeed) {
    const command = `pacbench play --seed ${seed} --rules ${rules}${isInFog ? " --view fog" : ""}`;
    return `This page has the entries' scores for seed ${onlySeed} only. For this seed, run ${command}.`;
  }
  const hasOpponents = entries.some((entry) => entry.rules === rules);
  const advice = hasOpponents && onlySeed === null ? " To play against the entries, choose a seed from 0 to 99." : "";
  return `No entry here has played seed ${seed} under the rules ${rules}.${advice}`;
}

export function showResults(match, entries, onlySeed) {
  const { game: { seed, score }, rules } = match.referee;
  const { isInFog } = match.film;
  const others = entries
    .filter((entry) => entry.rules === rules && seed in entry.scores)
    .map(({ folder, scores, ...entry }) => ({
      ...entry,
      score: scores[seed],
      page: folder && `${folder}/${stemOf(seed)}.html`,
    }));
  const you = { name: "You", tags: isInFog ? ["in fog"] : [], score };
  const everyone = [you, ...others].sort((one, other) => other.score - one.score);
  byId("standings").replaceChildren(...everyone.map(standingRow));
  byId("standings").children[everyone.indexOf(you)].className = "you";
  const scored = `You scored ${grouped(score)} on seed ${seed}${isInFog ? ", in fog" : ""}.`;
  byId("outcome").textContent = scored + comparisons(score, others, isInFog);
  byId("alone").textContent = others.length ? "" : whyAlone(entries, seed, rules, isInFog, onlySeed);
  offerReplay(byId("download"), { seed, text: match.replayText() }, match.view);
  byId("command").textContent = `pacbench review ${byId("download").download}`;
}
