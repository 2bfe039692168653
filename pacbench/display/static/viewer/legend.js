// What each ghost aims at, beside the overlay of their targets.

import { GHOST_NAMES } from "../engine/tables.js";
import { byId, element } from "../text.js";

const AIMS = [
  "at Pac-Man, and with few pellets left even in scatter",
  "four tiles ahead of him",
  "twice as far as from Blinky to two tiles ahead of him",
  "at him from afar, and at his own corner within eight tiles",
];

export function fillLegend() {
  const ghosts = GHOST_NAMES.map((name, who) => {
    const swatch = element("i", "swatch");
    swatch.style.background = ART.ghostColours[who];
    return element("p", "", swatch, element("b", "", name), ` aims ${AIMS[who]}.`);
  });
  const modes = "That is in chase. In scatter each aims at its corner. Blue ghosts have no target, and turn at random.";
  byId("legend").append(...ghosts, element("p", "muted", modes));
}
