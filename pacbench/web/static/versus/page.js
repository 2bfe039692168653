// Two games on one seed, played on one clock.

import { TICKS_PER_SECOND } from "../engine/tables.js";
import { makePainter, showHud } from "../painter.js";
import { animate } from "../playback.js";
import { byId, clamp, clockText, copy, element, grouped } from "../text.js";
import { follow, linked } from "../viewer/address.js";
import { annotateDecision } from "../viewer/annotations.js";
import { listenForKeys } from "../viewer/keys.js";
import { verifiedFilm } from "../viewer/verification.js";
import { choices, chosenSides } from "./choosing.js";
import { partingOf, partingText } from "./parting.js";

function startVersus({ sides: givenSides, entries }) {
  const isOnSite = !givenSides.length;
  const boxes = [...document.querySelectorAll(".side")];
  const painters = boxes.map((box) => makePainter(box.querySelector("canvas")));
  let [films, parting, tick, stop, opening] = [[], null, 0, null, null];
  const lastTick = () => Math.max(...films.map((film) => film.frames.at(-1).tick));

  function show(isSettled) {
    films.forEach((film, side) => {
      const number = film.frames.findLastIndex((frame) => frame.tick <= tick);
      const [painter, frame] = [painters[side], film.frames[number]];
      const position = Math.min(film.lastFrame, number + (tick % 1));
      painter.paint(film, position, 1, () => annotateDecision(painter, film, number, () => []));
      if (number === film.lastFrame) painter.banner(frame.lives ? "TIME UP" : "GAME OVER", ART.ghostColours[0]);
      else if (frame.tick === parting?.[0].tick) painter.banner("THEY PART", ART.colours.better);
      showHud(frame, boxes[side]);
    });
    const link = isOnSite ? choices() : new URLSearchParams();
    link.set("tick", Math.floor(tick));
    Object.assign(byId("seek"), { value: Math.floor(tick), ariaValueText: clockText(Math.floor(tick)) });
    byId("link").setAttribute("href", `#${link}`);
    follow(`#${link}`, isSettled);
  }

  function setPlaying(shouldPlay) {
    stop?.();
    if (shouldPlay && tick === lastTick()) tick = 0;
    stop = shouldPlay ? animate(advance) : null;
    byId("play").textContent = shouldPlay ? "Pause" : "Play";
  }

  function advance(seconds) {
    tick = Math.min(lastTick(), tick + seconds * TICKS_PER_SECOND * byId("speed").value);
    show(false);
    if (tick === lastTick()) setPlaying(false);
    return tick < lastTick();
  }

  function jumpTo(moment, isSettled = true) {
    setPlaying(false);
    tick = clamp(moment, 0, lastTick());
    show(isSettled);
  }

  function present({ sides, remarks }, wanted) {
    films = sides.map(({ game }) => verifiedFilm(game));
    const [one, other] = films.map(({ referee }) => `Seed ${referee.game.seed} · ${referee.rules}`);
    if (one !== other) throw new Error("the games are not on one seed, under the same rules");
    parting = partingOf(...films);
    sides.forEach(({ name, page }, side) => {
      if (page) boxes[side].querySelector(".alone").href = page;
      const tag = films[side].isInFog ? [" ", element("span", "tag", "in fog")] : [];
      boxes[side].querySelector("h2").replaceChildren(name, ...tag);
    });
    byId("fog").hidden = !films.some((film) => film.isInFog);
    const scores = films.map(({ referee }) => grouped(referee.game.score)).join(" and ");
    byId("verdict").textContent = [`${one} · ✓ verified in your browser: ${scores} points.`, ...remarks].join(" ");
    byId("parting").textContent = partingText(parting, sides.map(({ name }) => name));
    byId("parting-mark").hidden = byId("to-parting").hidden = !parting;
    byId("parting-mark").style.setProperty("--share", (parting?.[0].tick ?? 0) / lastTick());
    byId("seek").max = lastTick();
    document.body.dataset.ready = "true";
    const linkedTick = Number.parseInt(wanted.get("tick"), 10);
    jumpTo(linkedTick >= 0 ? linkedTick : (parting?.[0].tick ?? 0));
  }

  async function open(wanted) {
    setPlaying(false);
    opening = wanted;
    document.body.dataset.ready = "loading";
    byId("verdict").textContent = "Loading the games.";
    try {
      const chosen = isOnSite ? await chosenSides(entries, wanted) : { sides: givenSides, remarks: [] };
      if (opening === wanted) present(chosen, wanted);
    } catch (error) {
      if (opening === wanted) byId("verdict").textContent = `✗ Nothing can be shown: ${error.message}.`;
    }
  }

  const togglePlaying = () => (stop === null ? setPlaying(true) : jumpTo(Math.floor(tick)));
  listenForKeys({ " ": togglePlaying, Home: () => jumpTo(0), End: () => jumpTo(lastTick()) });
  addEventListener("hashchange", () => open(linked()));
  addEventListener("resize", () => document.body.dataset.ready === "true" && show(false));
  byId("play").onclick = togglePlaying;
  byId("to-parting").onclick = () => jumpTo(parting[0].tick);
  byId("seek").oninput = (event) => jumpTo(Number(event.target.value), false);
  byId("link").onclick = (event) => {
    event.preventDefault();
    show(true);
    copy(byId("link").href, byId("link"));
  };
  if (isOnSite) byId("choices").onchange = () => open(choices());
  open(linked());
}

startVersus(JSON.parse(byId("board").textContent));
