// The frames that the Python engine made, unpacked for looking up by number.

async function loadFilm(game) {
  const packed = Uint8Array.from(atob(game.frames), (char) => char.charCodeAt(0));
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const changes = new DataView(await new Response(stream).arrayBuffer());
  let offset = 0;
  const readColumn = () => {
    const column = new Int32Array(game.frameCount);
    for (let frame = 0, value = 0; frame < column.length; frame++, offset += 2) {
      column[frame] = value += changes.getInt16(offset, true);
    }
    return column;
  };
  const readColumns = (names) => Object.fromEntries(names.map((name) => [name, readColumn()]));
  const columns = readColumns(game.fields);
  const ghosts = game.art.ghostColours.map(() => readColumns(game.ghostFields));
  const roundEvents = game.events.filter(({ kind }) => ["round", "death", "cleared"].includes(kind));

  return {
    ...columns,
    ghosts,
    lastFrame: game.frameCount - 1,
    roundEvents: new Map(roundEvents.map(({ frame, kind }) => [frame, kind])),
    decisionAt: (frame) => game.decisions.findLastIndex((decision) => decision.frame <= frame),
    frameAt(tick) {
      const frame = columns.tick.findIndex((each) => each >= tick);
      return frame < 0 ? this.lastFrame : frame;
    },
    hasPellet: (pellet, frame) =>
      game.pelletChanges[pellet].filter((change) => change <= frame).length % 2 === 0,
  };
}
