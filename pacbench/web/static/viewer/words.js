// On a site, long thoughts stay in the replay beside the page, so that they are stored once.

import { unpackReplay } from "../zstd/frame.js";

// Gives each decision its words. Returns what to tell the reader if they cannot be had.
export async function loadWords(file, film) {
  const elsewhere = `To read them, download ${file}, and run: pacbench watch ${file}`;
  if (location.protocol === "file:") return `The model's words load only when the site is served. ${elsewhere}`;
  try {
    const response = await fetch(file);
    if (!response.ok) throw new Error(`the server answered ${response.status}`);
    const text = new TextDecoder().decode(unpackReplay(new Uint8Array(await response.arrayBuffer())));
    const [, ...lines] = text.split("\n").filter((line) => line.trim()).map((line) => JSON.parse(line));
    if (lines.at(-1).digest !== film.referee.ending().digest) throw new Error("that file is another game");
    for (const { number, notes } of film.decisions) {
      for (const kind of ["said", "thought"]) {
        if (typeof lines[number][kind] === "string") notes[kind] = lines[number][kind];
      }
    }
    return null;
  } catch (error) {
    return `The model's words could not be loaded (${error.message}). ${elsewhere}`;
  }
}
