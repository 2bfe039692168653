// Short tones for what happens in a game. There is silence until someone asks for them.

// A wave, and the notes that it slides through, in hertz and seconds.
const TONES = {
  dot: ["triangle", [520, 620], 0.05],
  energizer: ["square", [196, 392, 262, 523], 0.3],
  fruit: ["sine", [880, 1319, 1760], 0.2],
  ghost: ["sawtooth", [330, 990], 0.25],
  death: ["sawtooth", [440, 311, 349, 110], 0.9],
  cleared: ["triangle", [523, 659, 784, 1047], 0.7],
};
const MOST_FRAMES = 60; // More than that at once is a jump, not play.

function happeningBetween({ events, frames }, from, to) {
  const event = events.findLast(({ kind, frame }) => kind in TONES && frame > from && frame <= to);
  if (event) return event.kind;
  const eaten = frames[from].pellets.findIndex((isThere, pellet) => isThere > frames[to].pellets[pellet]);
  if (eaten < 0) return null;
  return frames[to].maze.isEnergizer(frames[to].maze.pellets[eaten]) ? "energizer" : "dot";
}

function sound(speaker, [type, notes, seconds]) {
  const [wave, volume, now] = [new OscillatorNode(speaker, { type }), new GainNode(speaker), speaker.currentTime];
  wave.frequency.setValueCurveAtTime(notes, now, seconds);
  volume.gain.setValueCurveAtTime([0, 0.08, 0.06, 0.04, 0], now, seconds);
  wave.connect(volume).connect(speaker.destination);
  wave.start(now);
  wave.stop(now + seconds);
}

// Returns a function to call as playback goes from one frame of a film to a later one.
export function makeSound(checkbox) {
  let speaker = null;
  checkbox.checked = false;
  checkbox.addEventListener("change", () => (speaker ??= new AudioContext()));
  return (film, from, to) => {
    if (!checkbox.checked || to <= from || to - from > MOST_FRAMES) return;
    const happening = happeningBetween(film, from, to);
    if (happening) sound(speaker, TONES[happening]);
  };
}
