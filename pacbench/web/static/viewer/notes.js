// The notes of a model that has that memory: one for each decision, or null where it wrote none.

import { byId, element } from "../text.js";
import { unpacked } from "./requests.js";

// A turn that wrote no note keeps the one before.
const standingAfter = (notes, number) => notes.findLast((note, at) => at <= number && note !== null) ?? "";

function lead(isNew, note) {
  if (isNew) return note ? "It noted: " : "It emptied its note.";
  return note ? "It wrote no new note, so this one stands: " : "It has no note.";
}

// `show` takes a decision's number, and `sentAt` gives the note that it got back there.
export function notePanel(packed) {
  if (!packed) return { show() {}, sentAt: () => "" };
  let [notes, shown] = [null, null];
  const all = () => (notes ??= unpacked(packed));
  return {
    async show(number) {
      if (shown === number) return;
      shown = number;
      const written = await all();
      const note = standingAfter(written, number);
      byId("memory").replaceChildren(element("b", "", lead(written[number] !== null, note)), element("bdi", "", note));
    },
    sentAt: async (number) => standingAfter(await all(), number - 1),
  };
}
