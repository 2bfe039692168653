// Directions from keys and from swipes.

const KEYS = {
  arrowup: "up", arrowleft: "left", arrowdown: "down", arrowright: "right",
  w: "up", a: "left", s: "down", d: "right",
};
const SWIPE_PIXELS = 16;

// `steer` says whether the game took the direction. If not, an arrow scrolls the page as usual.
export function listenForSteering(surface, steer) {
  addEventListener("keydown", (event) => {
    const way = KEYS[event.key.toLowerCase()];
    if (!way || event.ctrlKey || event.metaKey || event.altKey) return;
    if (steer(way)) event.preventDefault();
  });

  let from = null;
  surface.addEventListener("pointerdown", (event) => (from = event));
  addEventListener("pointerup", () => (from = null));
  addEventListener("pointercancel", () => (from = null));
  addEventListener("pointermove", (event) => {
    if (!from) return;
    const [across, down] = [event.clientX - from.clientX, event.clientY - from.clientY];
    if (Math.hypot(across, down) < SWIPE_PIXELS) return;
    from = event; // One stroke can make several turns.
    if (Math.abs(across) > Math.abs(down)) steer(across > 0 ? "right" : "left");
    else steer(down > 0 ? "down" : "up");
  });
}
