// The viewer: playback and its controls.

import { makePainter, showHud } from "../painter.js";
import { Playback, animate, wantsLessMotion } from "../playback.js";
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
  const painter = makePainter(byId("maze"));
  const panels = new Panels(film, jumpTo);
  const memory = notePanel(notes);
  const showRequest = requestPanel(requests, step, memory.sentAt);
  fillLegend(film.referee.game.policy);
  const playSounds = makeSound(byId("sound"));
  const playback = new Playback(film);
  let stop = null;

  function show(isSettled = false) {
    const number = playback.frame;
    const [frame, showsTargets] = [film.frames[number], byId("targets").checked];
    const annotate = () => annotateDecision(painter, film, number, (each) => panels.betterExits(each));
    playback.paint(painter, annotate, showsTargets);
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
    if (number || isSettled) follow(byId("link").getAttribute("href"), isSettled);
  }

  function seek(frame, isSettled) {
    playback.seek(frame);
    show(isSettled);
  }

  function jumpTo(frame) {
    setPlaying(false);
    seek(frame, true);
  }

  function advance(seconds) {
    const from = playback.frame;
    playback.advance(seconds * Number(byId("speed").value));
    playSounds(film, from, playback.frame);
    show();
    if (playback.hasEnded) setPlaying(false);
    return !playback.hasEnded;
  }

  function setPlaying(shouldPlay) {
    stop?.();
    if (shouldPlay && playback.hasEnded) playback.rewind();
    stop = shouldPlay ? animate(advance) : null;
    byId("play").textContent = shouldPlay ? "Pause" : "Play";
  }

  function step(direction) {
    const frames = film.decisions.map((decision) => decision.frame);
    if (direction > 0) jumpTo(frames.find((frame) => frame > playback.position) ?? film.lastFrame);
    else jumpTo(frames.findLast((frame) => frame < playback.frame) ?? 0);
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
    setPlaying(stop === null);
    show(stop === null);
  }

  listenForKeys({
    " ": togglePlaying,
    k: togglePlaying,
    ArrowLeft: () => step(-1),
    ArrowRight: () => step(1),
    ",": () => jumpTo(playback.frame - 1),
    ".": () => jumpTo(playback.frame + 1),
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
    if (firstDecision === null) setPlaying(!wantsLessMotion());
    else jumpTo(film.decisions[firstDecision].frame);
  }
  show();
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
