// Directions from keys and from swipes.

// By the key's place, so that they work in any alphabet.
const KEYS = {
  ArrowUp: "up", ArrowLeft: "left", ArrowDown: "down", ArrowRight: "right",
  KeyW: "up", KeyA: "left", KeyS: "down", KeyD: "right",
};
const SWIPE_PIXELS = 16;

// False for a browser's shortcut, and for typing in a field. In a game, a closed list takes no arrows.
export function isForTheGame(event) {
  const isUnderWay = ["playing", "paused"].includes(document.body.dataset.stage);
  const fields = isUnderWay && event.code !== "Space" ? "[type=text]" : "[type=text], select";
  return !(event.ctrlKey || event.metaKey || event.altKey || event.target.matches(fields));
}

// `steer` says whether the game took the direction. If not, an arrow scrolls the page as usual.
// `takesSwipe` says whether a stroke that starts on an element is meant for the game.
export function listenForSteering(steer, takesSwipe) {
  addEventListener("keydown", (event) => {
    const way = KEYS[event.code] ?? KEYS[event.key];
    if (way && isForTheGame(event) && steer(way)) event.preventDefault();
  });

  const starts = new Map(); // By finger, until its stroke has made its one turn.
  addEventListener("pointerdown", (event) => takesSwipe(event.target) && starts.set(event.pointerId, event));
  for (const end of ["pointerup", "pointercancel"]) addEventListener(end, ({ pointerId }) => starts.delete(pointerId));
  addEventListener("pointermove", (event) => {
    const from = starts.get(event.pointerId);
    if (!from) return;
    const [across, down] = [event.clientX - from.clientX, event.clientY - from.clientY];
    if (Math.hypot(across, down) < SWIPE_PIXELS) return;
    starts.delete(event.pointerId);
    if (Math.abs(across) > Math.abs(down)) steer(across > 0 ? "right" : "left");
    else steer(down > 0 ? "down" : "up");
  });
}
