// Where two games on one seed first differ.

import { MAX_TICKS } from "../engine/tables.js";
import { clockText, secondsText } from "../text.js";

// The two decisions, or null if the games are the same.
export function partingOf(one, other) {
  const number = one.decisions.findIndex(({ move, wait }, at) => {
    return move !== other.decisions[at].move || wait !== other.decisions[at].wait;
  });
  return number < 0 ? null : [one.decisions[number], other.decisions[number]];
}

function deed({ move, wait, waited, moved, outcome, game }, hasWaitMattered) {
  if (!moved) {
    const end = game.tick + waited >= MAX_TICKS ? "runs out of time" : "is caught";
    return `${end} after a wait of ${secondsText(waited, 2)}, before he can move`;
  }
  const how = outcome === "answer" ? `goes ${move}` : `is sent ${move} by the backup rule`;
  return hasWaitMattered ? `${how} ${wait ? `after a wait of ${secondsText(wait, 2)}` : "at once"}` : how;
}

export function partingText(parting, names) {
  if (!parting) return "The two games are the same, move for move.";
  const whom = names[0] === names[1] ? ["the one on the left", "the one on the right"] : names;
  const deeds = parting.map((each, side) => `${whom[side]} ${deed(each, parting[0].wait !== parting[1].wait)}`);
  return `They part at decision ${parting[0].number}, at ${clockText(parting[0].tick)}: ${deeds.join(", and ")}.`;
}
