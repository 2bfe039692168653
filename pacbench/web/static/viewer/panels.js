// The text around the maze. Whatever comes from a replay is set as text, never as HTML.

import { betterExits, judge } from "../analysis/judging.js";
import { postMortems } from "../analysis/postmortem.js";
import { DIRECTIONS } from "../engine/geometry.js";
import { byId, clockText, either, element, grouped, percent, secondsText } from "../text.js";

const JUDGING_MS_AT_A_TIME = 8;

const BACKUP_CAUSES = {
  timeout: "No answer came in time",
  error: "The request failed",
  invalid: "Its answer was unusable",
};
const MISTAKES = {
  dodge: "this way ran into a ghost",
  trap: "the ghosts could corner him this way",
  graze: "there were more pellets elsewhere",
  hunt: "it passed up a big prize",
};

// Null unless the model's own move was wrong, and another could still have done better.
function mistakeIn(decision) {
  if (decision.mistake === undefined) {
    const judgement = judge(decision.game, decision.legal);
    const right = decision.outcome === "answer" ? betterExits(decision, judgement) : [];
    decision.mistake = right.length ? { skill: judgement.skill, right } : null;
  }
  return decision.mistake;
}

const mistakeText = ({ skill, right }) => `Wrong (${skill}): ${MISTAKES[skill]}. Better: ${either(right)}. `;

function wordsOf({ notes }) {
  return ["thought", "said"]
    .filter((kind) => notes[kind])
    .map((kind) => element("p", kind, element("b", "", `It ${kind}: `), notes[kind]));
}

function oddsCell(decision, way) {
  const isLegal = decision.legal.includes(way);
  const isTaken = way === decision.move;
  const share = decision.odds[way];
  const figure = share === undefined ? (isTaken && decision.moved ? "✓" : "") : percent(share);
  const bar = element("i", "");
  bar.style.setProperty("--share", percent(share ?? Number(isTaken)));
  const className = isTaken ? (decision.moved ? "taken" : "meant") : isLegal ? "" : "wall";
  const wallLabel = figure ? `${figure} wall` : "(wall)";
  return element("div", className, way, element("span", "", isLegal ? figure : wallLabel), bar);
}

export class Panels {
  #current = null;

  constructor(film, jumpTo) {
    this.film = film;
    this.jumpTo = jumpTo;
    this.deaths = postMortems(film);
    this.rows = film.decisions.map((decision) => this.#row(decision, jumpTo));
    byId("log").append(...this.rows);
    this.showWords([]);
    const backups = film.decisions.filter(({ outcome }) => outcome !== "answer");
    const events = film.events.filter(({ kind }) => ["death", "ghost", "cleared"].includes(kind));
    for (const { kind = "backup", frame } of [...backups, ...events]) {
      const mark = byId("marks").appendChild(element("i", `mark ${kind}`));
      mark.style.left = `${(100 * frame) / film.lastFrame}%`;
      mark.onclick = () => jumpTo(frame);
    }
  }

  // Many words are packed, so they come after the page is shown.
  showWords(byDecision) {
    byDecision.forEach((words, number) => Object.assign(this.film.decisions[number].notes, words));
    const stories = this.deaths.map((death) => this.#story(death, this.jumpTo));
    byId("deaths").replaceChildren(...(stories.length ? stories : [element("li", "muted", "He was never caught.")]));
    byId("words").hidden = !this.film.decisions.some((decision) => wordsOf(decision).length);
    if (this.#current) this.#describe(this.film.decisions[this.rows.indexOf(this.#current)]);
  }

  // A few at a time, so that the page stays quick.
  markMistakes(number = 0) {
    const until = performance.now() + JUDGING_MS_AT_A_TIME;
    for (; number < this.rows.length && performance.now() < until; number++) {
      const mistake = mistakeIn(this.film.decisions[number]);
      if (!mistake) continue;
      this.rows[number].children[3].append(element("b", "wrong", " ✗"));
      this.rows[number].title = `Wrong (${mistake.skill}): better ${either(mistake.right)}`;
    }
    if (number < this.rows.length) setTimeout(() => this.markMistakes(number));
    else document.body.dataset.judged = "true";
  }

  betterExits(decision) {
    return this.#escapeAt(decision)?.exits ?? mistakeIn(decision)?.right ?? [];
  }

  #escapeAt(decision) {
    return this.deaths.find(({ escape }) => escape?.decision === decision)?.escape;
  }

  #timing(decision) {
    const { outcome, latency_ms: latency, waited, moved } = decision;
    const cause = outcome === "answer" ? `${grouped(latency)} ms` : `backup: ${outcome}`;
    if (moved) return waited ? `${cause}, waited ${secondsText(waited, 2)}` : cause;
    const end = this.deaths.some(({ last }) => last === decision) ? "caught" : "time up";
    return `${cause}, ${end} after ${secondsText(waited, 2)}, never moved`;
  }

  #row(decision, jumpTo) {
    const share = decision.move in decision.odds ? ` ${percent(decision.odds[decision.move])}` : "";
    const isTrouble = decision.wait > 0 || decision.outcome !== "answer";
    const row = element(
      "button",
      this.deaths.some(({ last }) => last === decision) ? "row fatal" : "row",
      element("span", "muted", decision.number),
      element("span", "", clockText(decision.tick)),
      element("span", "at", `(${decision.x},${decision.y})`),
      element("span", decision.moved ? "" : "meant", decision.move + share),
      element("span", isTrouble ? "warn" : "muted", this.#timing(decision)),
    );
    row.tabIndex = -1;
    row.onclick = () => jumpTo(decision.frame);
    return row;
  }

  #story(death, jumpTo) {
    const lastChance = death.escape?.decision ?? death.last;
    const button = element("button", "", clockText(death.tick));
    button.title = "Go to the last chance before this death";
    button.onclick = () => jumpTo(lastChance.frame);
    const story = element("div", "", element("span", "", death.summary));
    if (wordsOf(lastChance).length) {
      const words = element("div", "words", ...wordsOf(lastChance));
      story.append(element("details", "", element("summary", "", "Its words then"), words));
    }
    return element("li", "", button, story);
  }

  #select(row) {
    const log = byId("log");
    const hadFocus = log.contains(document.activeElement);
    if (this.#current) {
      this.#current.removeAttribute("aria-current");
      this.#current.tabIndex = -1;
    }
    this.#current = row;
    row.setAttribute("aria-current", "true");
    row.tabIndex = 0;
    if (hadFocus) row.focus({ preventScroll: true });
    const top = row.offsetTop - log.scrollTop;
    if (top < 0 || top + row.offsetHeight > log.clientHeight) {
      log.scrollTop = row.offsetTop - log.clientHeight / 3;
    }
  }

  show(decision) {
    if (this.rows[decision.number] === this.#current) return;
    this.#select(this.rows[decision.number]);
    this.#describe(decision);
  }

  #timingSentences(decision) {
    const { outcome, latency_ms: latency, waited, moved, notes } = decision;
    const detail = notes.detail ? ` (${notes.detail})` : "";
    const isCaught = this.deaths.some(({ last }) => last === decision);
    const lead = outcome === "answer" ? `It answered in ${grouped(latency)} ms` : `${BACKUP_CAUSES[outcome]}${detail}`;
    const end = isCaught ? "He was caught" : "Time ran out";
    if (!moved) return `${lead}. ${end} after ${secondsText(waited, 2)} of waiting, and never moved. `;
    const mover = outcome === "answer" ? "" : ", so the backup rule moved for it";
    return `${lead}${mover}. ${waited ? `He waited ${secondsText(waited, 2)}. ` : ""}`;
  }

  // Points are beside the point where the move led to a death, as it can once he has to wait.
  #verdictOn(decision) {
    const mistake = mistakeIn(decision);
    if (!mistake) return "";
    const death = this.deaths.find(({ last, escape }) => [last, escape?.decision].includes(decision));
    if (!death || !["graze", "hunt"].includes(mistake.skill)) return mistakeText(mistake);
    const hasWaited = this.film.decisions.slice(decision.number, death.last.number + 1).some(({ wait }) => wait);
    return hasWaited
      ? "Wrong: every exit was safe for quick answers, but this one was fatal once he had to wait. "
      : "Wrong: every exit looked safe, but this one led to his death. ";
  }

  #describe(decision) {
    byId("decision").textContent = decision.number;
    byId("junction").textContent = `junction (${decision.x},${decision.y})`;
    byId("odds").replaceChildren(...DIRECTIONS.map((way) => oddsCell(decision, way)));
    byId("words").replaceChildren(...wordsOf(decision));
    byId("words").scrollTop = byId("words").scrollHeight; // The answer comes last.
    const isAnswer = decision.outcome === "answer";
    const escape = this.#escapeAt(decision);
    byId("note").replaceChildren(
      element("span", decision.wait || !isAnswer ? "warn" : "muted", this.#timingSentences(decision)),
      element("span", "wrong", this.#verdictOn(decision)),
      element("span", "", escape ? `Last chance: ${either(escape.exits)} would have saved him.` : ""),
    );
  }
}
