// What the model was sent at each decision. It is unpacked only when someone looks.

import { byId, element } from "../text.js";

export async function unpacked(base64) {
  const bytes = Uint8Array.from(atob(base64), (char) => char.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

// Each letter of `squares` stands for one of the sheet's.
function pictureOf(squares, { side, columns, palette, sheet }) {
  const canvas = element("canvas", "picture");
  [canvas.width, canvas.height] = [columns * side, (squares.length / columns) * side];
  canvas.role = "img";
  canvas.ariaLabel = "The picture that the model was sent";
  const images = sheet.map((pixels) => {
    const channels = [...pixels].flatMap((digit) => [...palette[Number.parseInt(digit, 16)], 255]);
    return new ImageData(Uint8ClampedArray.from(channels), side);
  });
  const pen = canvas.getContext("2d");
  [...squares].forEach((letter, place) => {
    pen.putImageData(images[letter.charCodeAt(0) - 48], (place % columns) * side, Math.floor(place / columns) * side);
  });
  return canvas;
}

// Every key and value, with each text as the model reads it, and not in JSON's escapes.
function outline(value, indent = "") {
  if (typeof value === "string" && value.includes("\n")) return `\n${value}\n`;
  const flat = JSON.stringify(value);
  const isSpots = Array.isArray(value) && value.every((item) => item?.x !== undefined && !item.dir);
  const isShort = flat.length < 60 && !flat.includes("\\n");
  if (value === null || typeof value !== "object" || isShort || isSpots) return ` ${flat}`;
  const lines = Object.entries(value).map(([key, item]) => {
    const label = Array.isArray(value) ? "-" : `${key}:`;
    return `\n${indent}${label}${outline(item, `${indent}  `)}`;
  });
  return lines.join("");
}

// With a history, a request holds the pictures of the last few decisions, one in each question.
function picturesAt(number, { pictures, pictures_sent: counts, art }) {
  if (!pictures) return [];
  const first = number + 1 - counts[number];
  const sent = pictures.slice(first, number + 1).map((squares) => pictureOf(squares, art));
  if (sent.length === 1) return sent;
  const caption = (at) => element("figcaption", "muted", `Question ${at + 1}, from decision ${first + at}`);
  return [element("div", "pictures", ...sent.map((picture, at) => element("figure", "", picture, caption(at))))];
}

// A long text or a note is packed once, however many requests hold it.
function withTexts(body, texts, note) {
  const restored = (value) => value?.["pacbench note between"]?.join(note) ?? texts[value?.["pacbench text"]];
  return JSON.parse(JSON.stringify(body), (_, value) => restored(value) ?? value);
}

export function requestPanel(packed, step, noteSentAt) {
  const panel = byId("sent");
  if (!panel) return () => {};
  let [requests, wanted, shown] = [null, 0, null];

  async function refresh() {
    if (!panel.open || !packed) return;
    const number = wanted;
    const [all, note] = await Promise.all([(requests ??= unpacked(packed)), noteSentAt(number)]);
    if (number !== wanted || number === shown) return;
    shown = number;
    const body = withTexts(all.bodies[number], all.texts, note);
    const text = outline(body.agent ? { agent: body.agent, ...body } : body).trim(); // Its news comes first.
    byId("request").replaceChildren(...picturesAt(number, all), element("pre", "", text));
  }

  async function bringIntoSight() {
    await refresh();
    if (panel.open) panel.scrollIntoView();
  }

  panel.ontoggle = bringIntoSight;
  byId("to-sent").onclick = () => {
    panel.open = true;
    bringIntoSight();
  };
  byId("sent-previous").onclick = () => step(-1);
  byId("sent-next").onclick = () => step(1);
  return (number) => {
    byId("sent-at").textContent = wanted = number;
    refresh();
  };
}
