// On a site: which two entries and which seed, and their games, borrowed from their own pages.

import { byId, stemOf } from "../text.js";

const [TIMEOUT_MS, TIMEOUT_ONCE_LOADED_MS] = [20000, 1000];

const pageOf = ({ folder }, seed) => `${folder}/${stemOf(seed)}.html`;

function borrowedGame(page) {
  const frame = Object.assign(document.createElement("iframe"), { hidden: true, src: `${page}#lend` });
  const listening = new AbortController();
  return new Promise((resolve, reject) => {
    const take = ({ source, data }) => source === frame.contentWindow && resolve(data);
    addEventListener("message", take, { signal: listening.signal });
    const giveUp = () => reject(new Error(`${page} did not load`));
    setTimeout(giveUp, TIMEOUT_MS);
    frame.onload = () => setTimeout(giveUp, TIMEOUT_ONCE_LOADED_MS); // A real game is lent before it has loaded.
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

function listOtherRules(select, entries) {
  if (!entries.length) return;
  const group = Object.assign(document.createElement("optgroup"), { disabled: true });
  group.label = "Under other rules, so choose one of these on the left first";
  group.append(...entries.map((entry) => new Option(labelOf(entry), idOf(entry))));
  select.append(group);
}

// Why an entry or a seed that was asked for is not the one that is shown.
function remarksOn(entries, wanted, a, b, seed) {
  const askedFor = (key) => wanted.has(key) && entries.find((entry) => idOf(entry) === wanted.get(key));
  const [left, right] = ["a", "b"].map(askedFor);
  const remarks = left === undefined ? [`The entry for the left is not on this site, so ${a.name} stands in.`] : [];
  if (wanted.has("b") && right !== b) {
    let why = "The entry for the right is not on this site";
    if (right === a) why = "An entry cannot play beside itself";
    else if (right?.rules === a.rules) why = `${right.name} has played none of the same seeds`;
    else if (right) why = `${right.name} played under ${right.rules}, and not ${a.rules}`;
    remarks.push(`${why}, so ${b.name} stands in on the right.`);
  }
  if (wanted.has("seed") && wanted.get("seed") !== seed) {
    remarks.push(`They have not both played that seed, so this is seed ${seed}.`);
  }
  return remarks;
}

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
  listOtherRules(byId("b"), entries.filter((entry) => entry.rules !== a.rules));
  const seed = offer(byId("seed"), sharedSeeds(a, b).map((each) => [each, each]), wanted.get("seed"));
  const nameOf = a.name === b.name ? labelOf : ({ name }) => name;
  const sideOf = async (entry) => {
    const page = pageOf(entry, seed);
    return { name: nameOf(entry), page, game: await borrowedGame(page) };
  };
  return { sides: await Promise.all([a, b].map(sideOf)), remarks: remarksOn(entries, wanted, a, b, seed) };
}

export const choices = () => new URLSearchParams(["a", "b", "seed"].map((key) => [key, byId(key).value]));
