// The page on which a person plays.

import { DIRECTIONS, columnOf, rowOf } from "../engine/geometry.js";
import { TICKS_PER_SECOND } from "../engine/tables.js";
import { makePainter, showHud } from "../painter.js";
import { DEFAULT_RULES, RULEBOOKS } from "../rulebook.js";
import { makeSound } from "../sound.js";
import { byId, grouped } from "../text.js";
import { linked } from "../viewer/address.js";
import { showHistory } from "./history.js";
import { Match } from "./match.js";
import { showResults } from "./results.js";
import { isForTheGame, listenForSteering } from "./steering.js";

const MAX_SEED = 0xffffffff;
const RANKED_SEEDS = 100;
const LONGEST_STEP_MS = 250; // After a hitch, he is not rushed through what nobody saw.
const ARROWS = { up: "↑", left: "←", down: "↓", right: "→" };

function startPlaying({ seed: fixedSeed, rules: firstRules, entries }) {
  const painter = makePainter(byId("maze"));
  const playSounds = makeSound(byId("sound"));
  let match = null;
  let owedTicks = 0;
  let animation = null;

  // One of: ready, playing, paused, over. The style sheet shows what belongs to each.
  const stage = () => document.body.dataset.stage;

  function enterStage(name) {
    document.body.dataset.stage = name;
    cancelAnimationFrame(animation);
    if (name === "playing") animation = requestAnimationFrame(run);
    if (name === "over") showResults(match, entries);
    showMatch();
  }

  function begin(seed) {
    const rules = byId("rules").value;
    [match, owedTicks] = [new Match(seed, rules), 0];
    byId("seed").value = seed;
    byId("trouble").textContent = "";
    history.replaceState(null, "", `#seed=${seed}${rules === DEFAULT_RULES ? "" : `&rules=${rules}`}`);
    enterStage("ready");
    scrollTo(0, 0);
  }

  // Ticks follow the clock and not the frames, so every screen plays at the same speed.
  function run(now, before = now) {
    owedTicks += (Math.min(now - before, LONGEST_STEP_MS) * TICKS_PER_SECOND) / 1000;
    const from = match.frame;
    for (; owedTicks >= 1 && !match.isFinished; owedTicks--) match.tick();
    playSounds(match.film, from, match.frame);
    if (match.isFinished) {
      enterStage("over");
      byId("results").scrollIntoView({ block: "nearest" });
      return;
    }
    showMatch();
    animation = requestAnimationFrame((later) => run(later, now));
  }

  function annotate() {
    const { queued, waiting, referee } = match;
    if (waiting) {
      const wait = referee.waitFor(referee.deadlineMs);
      painter.countdown(waiting.frames[0].pacman, 1 - waiting.shown / wait, "which way?");
    }
    if (queued && !match.isResting && !match.isFinished) {
      const tile = match.nextJunction;
      const isOpen = referee.game.maze.isOpen(tile, DIRECTIONS.indexOf(queued));
      const colour = isOpen ? ART.colours.answer : ART.ghostColours[0];
      painter.arrow({ x: columnOf(tile) * 8 + 4, y: rowOf(tile) * 8 + 4 }, queued, 13, colour);
    }
  }

  function showMatch() {
    const { waiting, film, frame, queued } = match;
    const share = match.isResting || stage() === "over" ? 0 : Math.min(owedTicks, 0.99);
    if (waiting) painter.paint({ ...waiting, events: [], rests: new Map() }, waiting.shown + share, 1, annotate);
    else painter.paint(film, frame + share, match.rest, annotate);
    const shown = waiting?.frames[waiting.shown] ?? film.frames[frame];
    if (stage() === "over") painter.banner(shown.lives ? "TIME UP" : "GAME OVER", ART.ghostColours[0]);
    else if (match.isAsked && !match.referee.isClockRunning) painter.banner("READY", ART.colours.pacman);
    showHud(shown);
    document.body.classList.toggle("is-high", shown.pacman.y < 124); // A notice takes the other half.
    byId("queued").textContent = queued ? `${ARROWS[queued]} ${queued}` : "none";
  }

  function steer(way) {
    if (stage() === "over") return false;
    match.queued = way;
    if (stage() !== "playing") enterStage("playing");
    return true;
  }

  const pause = () => stage() === "playing" && enterStage("paused");
  const togglePause = () => (stage() === "paused" ? enterStage("playing") : pause());
  const randomSeed = () => Math.floor(Math.random() * RANKED_SEEDS);

  // A seed that is no seed is never played in silence.
  function beginTyped(text, usualSeed) {
    const isSeed = /^\d+$/.test(text?.trim()) && Number(text) <= MAX_SEED;
    const seed = isSeed ? Number(text) : usualSeed;
    begin(seed);
    if (isSeed || text === null) return;
    const fault = `“${text.slice(0, 40)}” is not a whole number from 0 to ${grouped(MAX_SEED)}`;
    byId("trouble").append(`${fault}, so this is seed ${seed}. `);
  }

  function followLink(usualSeed) {
    const link = linked();
    const rules = link.get("rules") ?? (link.has("seed") ? DEFAULT_RULES : firstRules);
    byId("rules").value = RULEBOOKS.has(rules) ? rules : firstRules;
    beginTyped(link.get("seed"), usualSeed);
    if (!RULEBOOKS.has(rules)) byId("trouble").append(`The link's rules are unknown, so these are ${firstRules}.`);
  }

  listenForSteering(steer, (target) => stage() === "playing" || target.closest(".stage"));
  addEventListener("keydown", (event) => {
    const isPauseKey = ["Space", "KeyP", "Escape"].includes(event.code) && isForTheGame(event);
    if (!isPauseKey || !["playing", "paused"].includes(stage())) return;
    event.preventDefault();
    document.activeElement.blur();
    if (!event.repeat) togglePause();
  });
  document.addEventListener("visibilitychange", () => document.hidden && pause());
  addEventListener("blur", pause);
  addEventListener("resize", showMatch);
  addEventListener("hashchange", () => followLink(match.referee.game.seed));
  byId("pause").onclick = togglePause;
  byId("again").onclick = byId("restart").onclick = () => begin(match.referee.game.seed);
  byId("another").onclick = () => begin(randomSeed());
  byId("seed").onfocus = pause;
  byId("seed").onchange = byId("rules").onchange = ({ target }) => {
    target.blur(); // Or the arrow keys would stay with it.
    beginTyped(byId("seed").value, match.referee.game.seed);
  };
  followLink(fixedSeed ?? randomSeed());
  showHistory();
}

startPlaying(JSON.parse(byId("board").textContent));
