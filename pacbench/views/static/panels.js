// The text around the maze. Whatever comes from a replay is set as text, never as HTML.

const byId = (id) => document.getElementById(id);
const grouped = (number) => number.toLocaleString("en-US");

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function clockText(tick) {
  const tenths = Math.floor(tick / 6);
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
}

function timingText({ outcome, latency_ms: latency, wait }) {
  const cause = outcome === "answer" ? `${grouped(latency)} ms` : `backup: ${outcome}`;
  return wait ? `${cause}, waited ${(wait / 60).toFixed(2)} s` : cause;
}

function wordsOf(decision) {
  return ["thought", "said"]
    .filter((kind) => decision[kind])
    .map((kind) => element("p", kind, element("b", "", `It ${kind}: `), decision[kind]));
}

function makePanels(game, film, jumpTo) {
  const fatal = new Set(game.deaths.map((death) => death.decision));
  const rows = game.decisions.map((decision, index) => {
    const share = decision.move in decision.odds ? ` ${percent(decision.odds[decision.move])}` : "";
    const isTrouble = decision.wait > 0 || decision.outcome !== "answer";
    const row = element(
      "button",
      fatal.has(index) ? "row fatal" : "row",
      element("span", "muted", index),
      element("span", "", clockText(decision.tick)),
      element("span", "", `(${decision.x},${decision.y})`),
      element("span", "", decision.move + share),
      element("span", isTrouble ? "warn" : "muted", timingText(decision)),
    );
    row.tabIndex = -1;
    row.onclick = () => jumpTo(decision.frame);
    return row;
  });
  byId("log").append(...rows);

  for (const death of game.deaths) {
    const button = element("button", "", clockText(death.tick));
    button.title = "Go to the last chance before this death";
    const lastChance = game.decisions[(death.escape ?? death).decision];
    button.onclick = () => jumpTo(lastChance.frame);
    const story = element("div", "", element("span", "", death.summary));
    if (lastChance.said || lastChance.thought) {
      const words = element("div", "words", ...wordsOf(lastChance));
      story.append(element("details", "", element("summary", "", "Its words then"), words));
    }
    byId("deaths").append(element("li", "", button, story));
  }
  if (!game.deaths.length) byId("deaths").append(element("li", "muted", "He was never caught."));

  const backups = game.decisions.filter(({ outcome }) => outcome !== "answer");
  const events = game.events.filter(({ kind }) => ["death", "ghost", "cleared"].includes(kind));
  for (const { kind = "backup", frame } of [...backups, ...events]) {
    const mark = element("i", `mark ${kind}`);
    mark.style.left = `${(100 * frame) / film.lastFrame}%`;
    mark.onclick = () => jumpTo(frame);
    byId("marks").append(mark);
  }

  function oddsCell(decision, way) {
    const isLegal = decision.legal.includes(way);
    const isTaken = way === decision.move;
    const share = decision.odds[way];
    const text = share === undefined ? (isTaken ? "✓" : "") : percent(share);
    const bar = element("i", "");
    bar.style.setProperty("--share", percent(share ?? Number(isTaken)));
    const figure = element("span", "", isLegal ? text : "(wall)");
    return element("div", isTaken ? "taken" : isLegal ? "" : "wall", way, figure, bar);
  }

  byId("words").hidden = !game.decisions.some(({ said, thought }) => said || thought);

  let current = null;
  function showDecision(index) {
    const decision = game.decisions[index];
    const row = rows[index];
    const log = byId("log");
    const hadFocus = log.contains(document.activeElement);
    if (current !== null) {
      rows[current].removeAttribute("aria-current");
      rows[current].tabIndex = -1;
    }
    current = index;
    row.setAttribute("aria-current", "true");
    row.tabIndex = 0;
    if (hadFocus) row.focus({ preventScroll: true });
    const top = row.offsetTop - log.scrollTop;
    if (top < 0 || top + row.offsetHeight > log.clientHeight) {
      log.scrollTop = row.offsetTop - log.clientHeight / 3;
    }
    byId("decision").textContent = index;
    byId("junction").textContent = `junction (${decision.x},${decision.y})`;
    byId("odds").replaceChildren(...DIRECTIONS.map((way) => oddsCell(decision, way)));
    byId("words").replaceChildren(...wordsOf(decision));
    byId("words").scrollTop = byId("words").scrollHeight; // The answer comes last.
    const lead = decision.outcome === "answer" ? "Answered in " : "Moved by ";
    const detail = decision.detail ? ` (${decision.detail})` : "";
    byId("note").textContent = lead + timingText(decision) + detail;
    byId("note").className = decision.wait || decision.outcome !== "answer" ? "warn" : "muted";
  }

  return function show(frame) {
    const lives = film.lives[frame];
    byId("score").textContent = grouped(film.score[frame]);
    byId("level").textContent = `L${film.level[frame]}`;
    byId("time").textContent = clockText(film.tick[frame]);
    if (byId("lives").ariaLabel !== `${lives} lives`) {
      byId("lives").ariaLabel = `${lives} lives`;
      byId("lives").replaceChildren(...Array.from({ length: lives }, () => element("i", "")));
    }
    byId("seek").value = frame;
    byId("seek").ariaValueText = clockText(film.tick[frame]);
    byId("link").href = `#tick=${film.tick[frame]}`;
    if (film.decisionAt(frame) !== current) showDecision(film.decisionAt(frame));
  };
}
