// On a site: which two entries and which seed, and their games, borrowed from their own pages.

import { byId, stemOf } from "../text.js";

const PATIENCE_MS = 20000;

function borrowedGame({ folder }, seed) {
  const page = `${folder}/${stemOf(seed)}.html`;
  const frame = Object.assign(document.createElement("iframe"), { hidden: true, src: `${page}#lend` });
  const listening = new AbortController();
  return new Promise((resolve, reject) => {
    const take = ({ source, data }) => source === frame.contentWindow && resolve(data);
    addEventListener("message", take, { signal: listening.signal });
    setTimeout(() => reject(new Error(`${page} did not load`)), PATIENCE_MS);
    document.body.append(frame);
  }).then(JSON.parse).finally(() => {
    listening.abort();
    frame.remove();
  });
}

// It keeps the wanted value if that is on offer, and returns the value that it has.
function offer(select, choices, wanted) {
  select.replaceChildren(...choices.map(([value, label]) => new Option(label, value)));
  select.selectedIndex = Math.max(0, choices.findIndex(([value]) => value === wanted));
  return select.value;
}

const idOf = ({ folder }) => folder.split("/").at(-1);
const labelOf = ({ name, tags, rules }) => `${name} (${[...tags, rules].join(", ")})`;

// `wanted` has `a`, `b` and `seed`. Only games on one seed and under the same rules can be chosen.
export async function chosenSides(entries, wanted) {
  const choose = (key, among) => {
    const id = offer(byId(key), among.map((entry) => [idOf(entry), labelOf(entry)]), wanted.get(key));
    return among.find((entry) => idOf(entry) === id);
  };
  const sharedSeeds = (one, other) => Object.keys(one.scores).filter((seed) => seed in other.scores);
  const a = choose("a", entries);
  const isMatch = (entry) => entry !== a && entry.rules === a.rules && sharedSeeds(a, entry).length;
  const b = a && choose("b", entries.filter(isMatch));
  if (!b) throw new Error("it takes two entries that have played the same seed, under the same rules");
  const seed = offer(byId("seed"), sharedSeeds(a, b).map((each) => [each, each]), wanted.get("seed"));
  return Promise.all([a, b].map(async (entry) => ({ name: entry.name, game: await borrowedGame(entry, seed) })));
}

export const choices = () => new URLSearchParams(["a", "b", "seed"].map((key) => [key, byId(key).value]));
