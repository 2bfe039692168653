// What each ghost aims at, beside the overlay of their targets.

import { ARCADE_POLICY } from "../engine/arcade.js";
import { PACK_POLICY } from "../engine/pack.js";
import { GHOST_NAMES } from "../engine/tables.js";
import { byId, element } from "../text.js";

const AIMS = [
  "at Pac-Man, and when few pellets are left he does so in scatter too",
  "four tiles ahead of him, and by the arcade's bug also four to the left when he faces up",
  "along the line from Blinky to two tiles ahead of Pac-Man (with the same bug), and as far again",
  "at him from afar, and at his own corner within eight tiles",
];

const ARCADE_NOTE = "That is in chase. In scatter each aims at its corner.";
const PACK_NOTE =
  "The ghosts hunt as a pack. The nearest makes for the junction that Pac-Man is heading for, and the " +
  "others for the far ends of its exits. One that has reached its place goes for Pac-Man himself.";
const SHARED_NOTE =
  "A square marks each target, held at the edge if it lies outside the maze. " +
  "The eyes of an eaten ghost aim at the door of the house. Blue ghosts have no target, and turn at random.";

function aimOf(name, who) {
  const swatch = element("i", "swatch");
  swatch.style.background = ART.ghostColours[who];
  return element("p", "", swatch, element("b", "", name), ` aims ${AIMS[who]}.`);
}

const LEGENDS = new Map([
  [ARCADE_POLICY, () => [...GHOST_NAMES.map(aimOf), ARCADE_NOTE]],
  [PACK_POLICY, () => [element("p", "", PACK_NOTE)]],
]);

export function fillLegend(policy) {
  const lines = LEGENDS.get(policy)?.() ?? [];
  byId("legend").append(...lines, element("p", "muted", SHARED_NOTE));
}
