// Playback and the controls.

const PAUSE_SECONDS = { round: 0.7, death: 1.4, cleared: 1.4 };

async function startPlayer() {
  const game = JSON.parse(byId("game").textContent);
  const linked = () => new URLSearchParams(location.hash.slice(1));
  const isEmbedded = linked().has("embed");
  document.body.classList.toggle("embedded", isEmbedded);
  const film = await loadFilm(game);
  const paint = makePainter(byId("maze"), game, film);
  const showPanels = makePanels(game, film, jumpTo);
  let position = 0;
  let pause = 0;
  let animation = null;

  function show() {
    paint(position, pause, byId("targets").checked);
    showPanels(Math.floor(position));
  }

  function seek(frame) {
    position = clamp(frame, 0, film.lastFrame);
    pause = 1;
    show();
  }

  function jumpTo(frame) {
    setPlaying(false);
    seek(frame);
  }

  // Returns false at the end of the game.
  function advance(seconds) {
    const frame = Math.floor(position);
    const event = film.roundEvents.get(frame);
    if (event && pause < 1) {
      pause = Math.min(1, pause + seconds / PAUSE_SECONDS[event]);
      return true;
    }
    if (frame === film.lastFrame) return false;
    position = Math.min(position + seconds * 60, film.lastFrame);
    for (let passed = frame + 1; passed <= position; passed++) {
      if (film.roundEvents.has(passed)) [position, pause] = [passed, 0];
    }
    return true;
  }

  function setPlaying(shouldPlay) {
    cancelAnimationFrame(animation);
    animation = null;
    byId("play").textContent = shouldPlay ? "Pause" : "Play";
    if (!shouldPlay) return;
    if (position === film.lastFrame && pause === 1) [position, pause] = [0, 0];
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
    const frames = game.decisions.map((decision) => decision.frame);
    if (direction > 0) jumpTo(frames.find((frame) => frame > position) ?? film.lastFrame);
    else jumpTo(frames.findLast((frame) => frame < Math.floor(position)) ?? 0);
  }

  function changeSpeed(direction) {
    const speed = byId("speed");
    speed.selectedIndex = clamp(speed.selectedIndex + direction, 0, speed.length - 1);
  }

  function followLink() {
    const tick = Number.parseInt(linked().get("tick"), 10);
    if (tick >= 0 && tick !== film.tick[Math.floor(position)]) jumpTo(film.frameAt(tick));
    else if (tick >= 0) jumpTo(Math.floor(position));
    return tick >= 0;
  }

  const togglePlaying = () => setPlaying(animation === null);
  const keys = {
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
  };
  addEventListener("keydown", (event) => {
    const isForControl =
      event.target.matches("select") ||
      (event.key === " " && event.target.matches("button:not(.row), [type=checkbox]"));
    const action = keys[event.key] ?? keys[event.key.toLowerCase()];
    if (!action || isForControl || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  });
  addEventListener("hashchange", followLink);
  addEventListener("resize", show);
  byId("play").onclick = byId("maze").onclick = togglePlaying;
  byId("previous").onclick = () => step(-1);
  byId("next").onclick = () => step(1);
  byId("targets").onchange = show;
  byId("seek").max = film.lastFrame;
  byId("seek").oninput = (event) => seek(Number(event.target.value));

  show();
  if (!followLink()) setPlaying(!matchMedia("(prefers-reduced-motion: reduce)").matches);
  document.body.dataset.ready = "true";
}

startPlayer();
