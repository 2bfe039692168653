// The viewer: playback and its controls.

import { REST_SECONDS, makePainter, showHud } from "../painter.js";
import { RULEBOOKS } from "../rulebook.js";
import { makeSound } from "../sound.js";
import { byId, clamp, clockText, copy, grouped } from "../text.js";
import { follow, hashFor, linked, linkedFrame } from "./address.js";
import { annotateDecision } from "./annotations.js";
import { listenForKeys } from "./keys.js";
import { fillLegend } from "./legend.js";
import { notePanel } from "./notes.js";
import { Panels } from "./panels.js";
import { requestPanel, unpacked } from "./requests.js";
import { verifiedFilm } from "./verification.js";

function startPlayer(film, { first_decision: firstDecision, requests, notes, words }) {
  const isEmbedded = linked().has("embed");
  document.body.classList.toggle("embedded", isEmbedded);
  const painter = makePainter(byId("maze"));
  const panels = new Panels(film, jumpTo);
  const memory = notePanel(notes);
  const showRequest = requestPanel(requests, step, memory.sentAt);
  fillLegend(film.referee.game.policy);
  const playSounds = makeSound(byId("sound"));
  let position = 0;
  let rest = 0;
  let animation = null;

  function show(isSettled = false) {
    const number = Math.floor(position);
    const [frame, showsTargets] = [film.frames[number], byId("targets").checked];
    const annotate = () => annotateDecision(painter, film, number, (each) => panels.betterExits(each));
    painter.paint(film, position, rest, annotate, showsTargets);
    if (number === film.lastFrame && rest === 1) {
      painter.banner(frame.lives ? "TIME UP" : "GAME OVER", ART.ghostColours[0]);
    } else if (film.rests.get(number) === "round" && rest < 1) {
      painter.banner("READY", ART.colours.pacman);
    }
    showHud(frame);
    byId("legend").hidden = !showsTargets;
    document.body.classList.toggle("with-targets", showsTargets);
    panels.show(film.decisionAt(number));
    memory.show(film.decisionAt(number).number);
    showRequest(film.decisionAt(number).number);
    byId("mode").textContent = frame.mode;
    byId("seek").value = number;
    byId("seek").ariaValueText = clockText(frame.tick);
    byId("link").setAttribute("href", hashFor(film, number, showsTargets));
    if (!isEmbedded && (number || isSettled)) follow(byId("link").getAttribute("href"), isSettled);
  }

  function seek(frame, isSettled) {
    position = clamp(frame, 0, film.lastFrame);
    rest = 1;
    show(isSettled);
  }

  function jumpTo(frame) {
    setPlaying(false);
    seek(frame, true);
  }

  // Returns false at the end of the game.
  function advance(seconds) {
    const frame = Math.floor(position);
    const event = film.rests.get(frame);
    if (event && rest < 1) {
      rest = Math.min(1, rest + seconds / REST_SECONDS[event]);
      return true;
    }
    if (frame === film.lastFrame) return false;
    position = Math.min(position + seconds * 60, film.lastFrame);
    for (let passed = frame + 1; passed <= position; passed++) {
      if (film.rests.has(passed)) [position, rest] = [passed, 0];
    }
    playSounds(film, frame, Math.floor(position));
    return true;
  }

  function setPlaying(shouldPlay) {
    cancelAnimationFrame(animation);
    animation = null;
    byId("play").textContent = shouldPlay ? "Pause" : "Play";
    if (!shouldPlay) return;
    if (position === film.lastFrame && rest === 1) [position, rest] = [0, 0];
    let before = null;
    animation = requestAnimationFrame(function onAnimationFrame(now) {
      const seconds = Math.min((now - (before ?? now)) / 1000, 0.1); // A hidden tab stands still.
      before = now;
      const goesOn = advance(seconds * Number(byId("speed").value));
      show();
      if (goesOn) animation = requestAnimationFrame(onAnimationFrame);
      else setPlaying(isEmbedded);
    });
  }

  function step(direction) {
    const frames = film.decisions.map((decision) => decision.frame);
    if (direction > 0) jumpTo(frames.find((frame) => frame > position) ?? film.lastFrame);
    else jumpTo(frames.findLast((frame) => frame < Math.floor(position)) ?? 0);
  }

  function changeSpeed(direction) {
    const speed = byId("speed");
    speed.selectedIndex = clamp(speed.selectedIndex + direction, 0, speed.length - 1);
  }

  function followLink() {
    const frame = linkedFrame(film);
    byId("targets").checked = linked().has("targets");
    if (frame !== null) jumpTo(frame);
    return frame !== null;
  }

  function togglePlaying() {
    setPlaying(animation === null);
    show(animation === null);
  }

  listenForKeys({
    " ": togglePlaying,
    k: togglePlaying,
    ArrowLeft: () => step(-1),
    ArrowRight: () => step(1),
    ",": () => jumpTo(Math.floor(position) - 1),
    ".": () => jumpTo(Math.floor(position) + 1),
    Home: () => jumpTo(0),
    End: () => jumpTo(film.lastFrame),
    "-": () => changeSpeed(-1),
    "+": () => changeSpeed(1),
    "=": () => changeSpeed(1),
    t: () => byId("targets").click(),
  });
  addEventListener("hashchange", followLink);
  addEventListener("resize", () => show());
  byId("play").onclick = byId("maze").onclick = togglePlaying;
  byId("previous").onclick = () => step(-1);
  byId("next").onclick = () => step(1);
  byId("targets").onchange = () => show(true);
  byId("seek").max = film.lastFrame;
  byId("seek").oninput = (event) => seek(Number(event.target.value), false);
  byId("seek").onchange = () => show(true);
  byId("link").onclick = (event) => {
    event.preventDefault();
    show(true);
    copy(byId("link").href, byId("link"));
  };

  if (!followLink()) {
    if (firstDecision === null) setPlaying(!matchMedia("(prefers-reduced-motion: reduce)").matches);
    else jumpTo(film.decisions[firstDecision].frame);
  }
  show();
  if (isEmbedded) return;
  setTimeout(() => panels.markMistakes());
  if (words) unpacked(words).then((all) => panels.showWords(all));
}

function openGame() {
  const verdict = byId("verdict");
  let [game, film] = [null, null];
  try {
    game = JSON.parse(byId("game").textContent);
    film = verifiedFilm(game);
  } catch (error) {
    verdict.className = "wrong";
    const lacksRules = game && !RULEBOOKS.has(game.rules);
    verdict.textContent = `✗ This game ${lacksRules ? "cannot be shown" : "is refused"}: ${error.message}.`;
    document.body.dataset.ready = "refused";
    return;
  }
  const { game: { seed }, rules, clock } = film.referee;
  byId("setting").textContent = `Seed ${seed} · ${rules} · ${clock} clock · ${film.isInFog ? "in fog · " : ""}`;
  verdict.className = "good";
  verdict.textContent = `✓ verified in your browser: ${grouped(film.referee.game.score)} points`;
  document.body.dataset.ready = "true";
  startPlayer(film, game);
}

// The side-by-side page borrows a game in this way, as a page on a disk can fetch nothing.
if (linked().has("lend")) parent.postMessage(byId("game").textContent, "*");
else openGame();
