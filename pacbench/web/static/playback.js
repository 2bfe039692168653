// A film's place in time. It rests at each death, cleared level and new round.

import { TICKS_PER_SECOND } from "./engine/tables.js";
import { REST_SECONDS } from "./painter.js";

export class Playback {
  position = 0; // In frames.
  rest = 0; // From 0 to 1.

  constructor(film) {
    this.film = film;
  }

  get frame() {
    return Math.floor(this.position);
  }

  get hasEnded() {
    return this.frame === this.film.lastFrame && this.rest === 1;
  }

  rewind() {
    [this.position, this.rest] = [0, 0];
  }

  seek(frame) {
    [this.position, this.rest] = [Math.max(0, Math.min(frame, this.film.lastFrame)), 1];
  }

  advance(seconds) {
    const { film, frame } = this;
    const event = film.rests.get(frame);
    if (event && this.rest < 1) {
      this.rest = Math.min(1, this.rest + seconds / REST_SECONDS[event]);
      return;
    }
    this.position = Math.min(this.position + seconds * TICKS_PER_SECOND, film.lastFrame);
    for (let passed = frame + 1; passed <= this.position; passed++) {
      if (film.rests.has(passed)) [this.position, this.rest] = [passed, 0];
    }
  }

  paint(painter, annotate, showsTargets = false) {
    const { film, frame, rest } = this;
    painter.paint(film, this.position, rest, annotate, showsTargets);
    if (this.hasEnded) painter.banner(film.frames[frame].lives ? "TIME UP" : "GAME OVER", ART.ghostColours[0]);
    else if (film.rests.get(frame) === "round" && rest < 1) painter.banner("READY", ART.colours.pacman);
  }
}

// Calls `step` with the seconds since its last call, while that returns true. Returns a function that stops it.
export function animate(step) {
  let before = null;
  let request = requestAnimationFrame(function onAnimationFrame(now) {
    const seconds = Math.min((now - (before ?? now)) / 1000, 0.1); // A hidden tab stands still.
    before = now;
    if (step(seconds)) request = requestAnimationFrame(onAnimationFrame);
  });
  return () => cancelAnimationFrame(request);
}

export const wantsLessMotion = () => matchMedia("(prefers-reduced-motion: reduce)").matches;
