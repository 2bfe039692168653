// The page's address, which follows the moment on screen.

const LEAST_MS_BETWEEN_CHANGES = 400; // Browsers refuse a page that changes it too often.

// People who type a link often write "?" for "#".
export const linked = () => new URLSearchParams((location.hash || location.search).slice(1));

// A death shares its tick with the next round's first decision. Plain, a tick means the decision.
export function linkedFrame(film) {
  const [tick, decision] = ["tick", "decision"].map((key) => Number.parseInt(linked().get(key), 10));
  if (decision >= 0) return (film.decisions[decision] ?? film.decisions.at(-1)).frame;
  if (!(tick >= 0)) return null;
  const frame = film.frames.findLastIndex((each) => each.tick <= tick);
  return linked().has("before") && film.frames[frame - 1]?.tick === tick ? frame - 1 : frame;
}

export function hashFor(film, frame, showsTargets) {
  const { tick } = film.frames[frame];
  const isBefore = film.frames[frame + 1]?.tick === tick;
  return `#tick=${tick}${isBefore ? "&before" : ""}${showsTargets ? "&targets" : ""}`;
}

let [lastChange, pendingChange] = [-Infinity, null];

export function follow(hash, isUrgent) {
  clearTimeout(pendingChange);
  const delay = lastChange + LEAST_MS_BETWEEN_CHANGES - performance.now();
  if (delay > 0 && !isUrgent) {
    pendingChange = setTimeout(follow, delay, hash, true);
  } else if (hash !== location.hash) {
    lastChange = performance.now();
    try {
      history.replaceState(null, "", hash);
    } catch {
      pendingChange = setTimeout(follow, 5 * LEAST_MS_BETWEEN_CHANGES, hash, true);
    }
  }
}
