// The only source of chance: a hash of the seed and of what is being drawn.

import { sha256 } from "../hashes.js";

export function draw(seed, label, choices) {
  return sha256(new TextEncoder().encode(`${seed}:${label}`))[0] % choices;
}
