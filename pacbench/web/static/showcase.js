// The game on the front page, which plays by itself.

import { makePainter, showHud } from "./painter.js";
import { Playback, animate, wantsLessMotion } from "./playback.js";
import { byId } from "./text.js";
import { annotateDecision } from "./viewer/annotations.js";
import { verifiedFilm } from "./viewer/verification.js";

const STILL_DECISION = 12; // By then, the ghosts are out.

function startShowcase(film) {
  const [painter, playback] = [makePainter(byId("maze")), new Playback(film)];
  let stop = null;

  function show() {
    playback.paint(painter, () => annotateDecision(painter, film, playback.frame, () => []));
    showHud(film.frames[playback.frame]);
  }

  function step(seconds) {
    if (playback.hasEnded) playback.rewind();
    playback.advance(seconds);
    show();
    return true;
  }

  function setPlaying(shouldPlay) {
    stop?.();
    stop = shouldPlay ? animate(step) : null;
    byId("play").textContent = shouldPlay ? "Pause" : "Play";
  }

  if (wantsLessMotion()) playback.seek((film.decisions[STILL_DECISION] ?? film.decisions.at(-1)).frame);
  setPlaying(!wantsLessMotion());
  show();
  byId("play").hidden = false;
  byId("play").onclick = byId("maze").onclick = () => setPlaying(!stop);
  addEventListener("resize", show);
}

try {
  startShowcase(verifiedFilm(JSON.parse(byId("game").textContent)));
} catch {
  document.querySelector(".showcase .screen").hidden = true; // The game's own page says why.
}
