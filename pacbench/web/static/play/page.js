// The page on which a person plays.

import { DIRECTIONS, columnOf, rowOf } from "../engine/geometry.js";
import { TICKS_PER_SECOND } from "../engine/tables.js";
import { makePainter, showHud } from "../painter.js";
import { DEFAULT_RULES, RULEBOOKS } from "../rulebook.js";
import { makeSound } from "../sound.js";
import { byId, grouped } from "../text.js";
import { linked } from "../viewer/address.js";
import { keepGame, showHistory } from "./history.js";
import { Match } from "./match.js";
import { showResults } from "./results.js";
import { isForTheGame, listenForSteering } from "./steering.js";
import { keepUnfinished, unfinishedMatch } from "./unfinished.js";

const MAX_SEED = 0xffffffff;
const RANKED_SEEDS = 100;
const LONGEST_STEP_MS = 250; // After a hitch, he is not rushed through what nobody saw.
const KEYS_THAT_END_TYPING = ["Enter", "Escape", "ArrowUp", "ArrowDown"];
const VIEWS = ["full", "fog"];
const ARROWS = { up: "↑", left: "←", down: "↓", right: "→" };

function startPlaying({ seed: fixedSeed, rules: firstRules, view: firstView, entries }) {
  const painter = makePainter(byId("maze"), { isFogOpaque: true });
  const playSounds = makeSound(byId("sound"));
  let match = null;
  let owedTicks = 0;
  let animation = null;
  let isHeld = false; // While a kept game is watched.

  // One of: ready, playing, paused, watching, over. The style sheet shows what belongs to each.
  const stage = () => document.body.dataset.stage;
  const isUnderWay = () => ["playing", "paused"].includes(stage());
  const isAsChosen = () =>
    byId("seed").value === String(match.referee.game.seed) &&
    byId("rules").value === match.referee.rules &&
    byId("view").value === match.view;

  function enterStage(name) {
    document.body.dataset.stage = name;
    cancelAnimationFrame(animation);
    if (name === "playing" || (name === "watching" && !isHeld)) animation = requestAnimationFrame(run);
    if (name === "playing") byId("trouble").textContent = "";
    byId("pause").textContent = name === "paused" || (name === "watching" && isHeld) ? "Go on" : "Pause";
    keepUnfinished(isUnderWay() ? match : null);
    if (name !== "paused") showChoice();
    if (name === "over") {
      showResults(match, entries, fixedSeed);
      history.replaceState({ finished: match.replayText() }, ""); // For the way back from another page.
    }
    showMatch();
  }

  // The controls and the address always say what is being played, unless a new choice is waiting.
  function showChoice() {
    const { game, rules } = match.referee;
    [byId("seed").value, byId("rules").value, byId("view").value] = [game.seed, rules, match.view];
    const unusual = `${rules === DEFAULT_RULES ? "" : `&rules=${rules}`}${match.film.isInFog ? "&view=fog" : ""}`;
    history.replaceState(null, "", `#seed=${game.seed}${unusual}`);
    byId("switch").hidden = true;
    byId("about-rules").textContent = byId("rules").selectedOptions[0].dataset.about ?? "";
  }

  function load(next, firstStage) {
    [match, owedTicks, isHeld] = [next, 0, false];
    byId("trouble").textContent = "";
    showChoice();
    document.body.dataset.view = match.view;
    showHistory(watch, match.view);
    enterStage(firstStage);
    scrollTo(0, 0);
  }

  function begin(seed, rules = byId("rules").value, view = byId("view").value) {
    load(new Match(seed, rules, view), "ready");
  }

  function watch(text, firstStage = "watching") {
    if (isUnderWay()) {
      pause();
      byId("trouble").textContent = "A game is under way. Finish it or restart it, before you watch another.";
      scrollTo(0, 0);
      return;
    }
    try {
      const finished = Match.fromReplay(text);
      if (firstStage === "over") finished.skipToTheEnd();
      load(finished, firstStage);
    } catch {
      byId("trouble").textContent = "This browser's copy of that game is damaged.";
    }
  }

  function finish() {
    if (stage() === "playing") {
      const { game: { seed, score }, rules } = match.referee;
      byId("not-kept").hidden = keepGame({ seed, rules, score, text: match.replayText() }, match.view);
      showHistory(watch, match.view);
    }
    match.skipToTheEnd();
    enterStage("over");
    byId("results").scrollIntoView({ block: "nearest" });
  }

  // Ticks follow the clock and not the frames, so every screen plays at the same speed.
  function run(now, before = now) {
    const speed = stage() === "watching" ? Number(byId("speed").value) : 1;
    owedTicks += (Math.min(now - before, LONGEST_STEP_MS) * TICKS_PER_SECOND * speed) / 1000;
    const from = match.frame;
    for (; owedTicks >= 1 && !match.isFinished; owedTicks--) match.tick();
    playSounds(match.film, from, match.frame);
    if (match.isFinished) {
      finish();
      return;
    }
    showMatch();
    animation = requestAnimationFrame((later) => run(later, now));
  }

  const frameOnScreen = () => match.waiting?.frames[match.waiting.shown] ?? match.film.frames[match.frame];

  function annotate() {
    const { queued, waiting, referee } = match;
    if (waiting) {
      const wait = referee.waitFor(referee.deadlineMs);
      painter.countdown(waiting.frames[0].pacman, 1 - waiting.shown / wait, "which way?");
    }
    if (!queued || match.isResting || match.isFinished) return;
    if (match.film.isInFog) { // The next junction and its exits may be out of sight.
      painter.arrow(frameOnScreen().pacman, queued, 13, ART.colours.white);
    } else {
      const tile = match.nextJunction;
      const isOpen = referee.game.maze.isOpen(tile, DIRECTIONS.indexOf(queued));
      const colour = isOpen ? ART.colours.answer : ART.ghostColours[0];
      painter.arrow({ x: columnOf(tile) * 8 + 4, y: rowOf(tile) * 8 + 4 }, queued, 13, colour);
    }
  }

  function showMatch() {
    const { waiting, film, frame, queued } = match;
    const share = match.isResting || stage() === "over" ? 0 : Math.min(owedTicks, 0.99);
    const filmOfWait = waiting && { ...waiting, events: [], rests: new Map(), isInFog: film.isInFog };
    if (waiting) painter.paint(filmOfWait, waiting.shown + share, 1, annotate);
    else painter.paint(film, frame + share, match.rest, annotate);
    const shown = frameOnScreen();
    if (stage() === "over") painter.banner(shown.lives ? "TIME UP" : "GAME OVER", ART.ghostColours[0]);
    else if (match.isAsked && !match.referee.isClockRunning) painter.banner("READY", ART.colours.pacman);
    showHud(shown);
    byId("queued").textContent = queued ? `${ARROWS[queued]} ${queued}` : "none";
  }

  function steer(way) {
    // A seed that was typed takes effect now. No button keeps the focus, for Enter to press again.
    if (stage() !== "over") document.activeElement.blur();
    if (["over", "watching"].includes(stage())) return false;
    match.queued = way;
    if (stage() !== "playing") enterStage("playing");
    return true;
  }

  const pause = () => stage() === "playing" && enterStage("paused");
  const randomSeed = () => Math.floor(Math.random() * RANKED_SEEDS);

  function togglePause() {
    if (stage() === "watching") isHeld = !isHeld;
    enterStage({ playing: "paused", paused: "playing", watching: "watching" }[stage()]);
  }

  // A game under way is never thrown away unasked.
  function askToGiveUp(andThen) {
    pause();
    Object.assign(byId("switch"), { hidden: false, textContent: `Give up this game, and ${andThen}` });
    byId("switch").scrollIntoView({ block: "nearest" });
  }

  function restart() {
    showChoice();
    if (!isUnderWay()) begin(match.referee.game.seed);
    else askToGiveUp("start it again");
  }

  function takeChoice() {
    pause();
    if (isAsChosen()) byId("switch").hidden = true;
    else if (isUnderWay()) askToGiveUp("start that one");
    else beginTyped(byId("seed").value, match.referee.game.seed);
  }

  // A seed that is no seed is never played in silence.
  function beginTyped(text, usualSeed) {
    const isSeed = /^\d+$/.test(text?.trim()) && Number(text) <= MAX_SEED;
    const seed = isSeed ? Number(text) : usualSeed;
    begin(seed);
    if (isSeed || text === null) return;
    const fault = `“${text.slice(0, 40)}” is not a whole number from 0 to ${grouped(MAX_SEED)}`;
    byId("trouble").append(`${fault}, so this is seed ${seed}. `);
  }

  function followLink(usualSeed, link = linked()) {
    const rules = link.get("rules") ?? (link.has("seed") ? DEFAULT_RULES : firstRules);
    const view = link.get("view") ?? (link.has("seed") ? "full" : firstView);
    byId("rules").value = RULEBOOKS.has(rules) ? rules : firstRules;
    byId("view").value = VIEWS.includes(view) ? view : firstView;
    if (isUnderWay()) {
      byId("seed").value = link.get("seed") ?? match.referee.game.seed;
      takeChoice();
      return;
    }
    beginTyped(link.get("seed"), usualSeed);
    if (!RULEBOOKS.has(rules)) byId("trouble").append(`The link's rules are unknown, so these are ${firstRules}. `);
    if (!VIEWS.includes(view)) byId("trouble").append(`The link's view is unknown, so this is the ${firstView} view.`);
  }

  listenForSteering(steer, (target) => stage() === "playing" || target.closest(".stage"));
  addEventListener("keydown", (event) => {
    const isPauseKey = ["Space", "KeyP", "Escape"].includes(event.code) && isForTheGame(event);
    if (!isPauseKey || !(isUnderWay() || stage() === "watching")) return;
    event.preventDefault();
    document.activeElement.blur();
    if (!event.repeat && !event.target.matches("select")) togglePause();
  });
  document.addEventListener("visibilitychange", () => document.hidden && pause());
  addEventListener("blur", pause);
  addEventListener("resize", showMatch);
  addEventListener("hashchange", () => followLink(match.referee.game.seed));
  byId("pause").onclick = togglePause;
  addEventListener("pagehide", pause);
  addEventListener("beforeunload", (event) => {
    if (isUnderWay() && !keepUnfinished(match)) event.preventDefault();
  });
  byId("restart").onclick = byId("again").onclick = restart;
  byId("another").onclick = () => begin(randomSeed());
  byId("skip").onclick = finish;
  byId("seed").onfocus = byId("rules").onfocus = byId("view").onfocus = pause;
  byId("seed").addEventListener("keydown", ({ key, target }) => KEYS_THAT_END_TYPING.includes(key) && target.blur());
  byId("switch").onclick = () => beginTyped(byId("seed").value, match.referee.game.seed);
  byId("seed").onchange = byId("rules").onchange = byId("view").onchange = ({ target }) => {
    if (target.matches("select")) target.blur(); // Or the arrow keys would stay with it.
    takeChoice();
  };
  history.scrollRestoration = "manual"; // On a phone, the maze would be left out of sight.
  const [finished, unfinished, link] = [history.state?.finished, unfinishedMatch(), linked()];
  if (unfinished) load(unfinished, "paused");
  if (!unfinished || link.size) followLink(fixedSeed ?? randomSeed(), link);
  const isWayBack = finished && performance.getEntriesByType("navigation")[0]?.type !== "reload";
  if (isWayBack && !unfinished) watch(finished, "over");
}

startPlaying(JSON.parse(byId("board").textContent));
