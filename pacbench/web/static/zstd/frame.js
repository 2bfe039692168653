// Unpacks a replay. Browsers have no Zstandard of their own, and the pages load no library.

import { Backward, Forward, Walk, highBit, readStateTable, stateTable } from "./bits.js";

const MOST_BYTES = 4 << 20;
const times = (count, value) => new Array(count).fill(value);

// Each code stands for the next range of lengths, and has so many extra bits.
function rangesFrom(first, extraBits) {
  return extraBits.map((bits) => ({ bits, base: (first += 1 << bits) - (1 << bits) }));
}

const LONG_BITS = [7, 8, 9, 10, 11, 12, 13, 14, 15, 16];
const LITERAL_RANGES = rangesFrom(0, [...times(16, 0), 1, 1, 1, 1, 2, 2, 3, 3, 4, 6, ...LONG_BITS]);
const MATCH_RANGES = rangesFrom(3, [...times(32, 0), 1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, ...LONG_BITS]);
// For the literals' lengths, the offsets and the matches' lengths.
const USUAL_TABLES = [
  stateTable(6, [4, 3, ...times(11, 2), 1, 1, 1, ...times(9, 2), 3, 2, ...times(5, 1), ...times(4, -1)]),
  stateTable(5, [...times(6, 1), 2, 2, 2, ...times(15, 1), ...times(5, -1)]),
  stateTable(6, [1, 4, 3, ...times(6, 2), ...times(37, 1), ...times(7, -1)]),
];

function readWeights(source) {
  const size = source.read(8);
  if (size >= 128) {
    const pairs = source.take((size - 126) >> 1);
    return [...pairs].flatMap((byte) => [byte >> 4, byte & 15]).slice(0, size - 127);
  }
  const packed = new Forward(source.take(size));
  const [table, bits, weights] = [readStateTable(packed), new Backward(packed.take()), []];
  const walks = [new Walk(table, bits), new Walk(table, bits)];
  while (bits.position >= 0 && weights.length < 255) {
    const walk = walks[weights.length % 2];
    weights.push(walk.state.symbol);
    walk.step();
  }
  return [...weights, walks[weights.length % 2].state.symbol];
}

function readHuffmanTable(source) {
  const weights = readWeights(source);
  const total = weights.reduce((sum, weight) => sum + ((1 << weight) >> 1), 0);
  const log = highBit(total) + 1;
  weights.push(highBit((1 << log) - total) + 1);
  const lightestFirst = [...weights.entries()].sort((one, other) => one[1] - other[1]);
  const codesOf = ([symbol, weight]) => times((1 << weight) >> 1, { symbol, bits: log + 1 - weight });
  return { log, codes: lightestFirst.flatMap(codesOf) };
}

class Frame {
  text = new Uint8Array(MOST_BYTES);
  length = 0;
  #offsets = [1, 4, 8]; // The latest three. These and the tables last from block to block.
  #huffman = null;
  #tables = [];

  append(bytes) {
    this.text.set(bytes, this.length);
    this.length += bytes.length;
  }

  unpackBlock(source) {
    const literals = new Forward(this.#readLiterals(source));
    let count = source.read(8);
    if (count === 255) count = source.read(16) + 0x7f00;
    else if (count >= 128) count = ((count - 128) << 8) + source.read(8);
    if (count) this.#runSequences(source, count, literals);
    this.append(literals.take());
  }

  #readLiterals(source) {
    const kind = source.read(2);
    if (kind < 2) {
      const size = source.read(source.read(1) ? [12, 20][source.read(1)] : 5);
      return kind ? new Uint8Array(size).fill(source.read(8)) : source.take(size);
    }
    const format = source.read(2);
    const width = [10, 10, 14, 18][format];
    const [literals, packed] = [new Uint8Array(source.read(width)), new Forward(source.take(source.read(width)))];
    if (kind === 2) this.#huffman = readHuffmanTable(packed);
    const sizes = format ? [packed.read(16), packed.read(16), packed.read(16), undefined] : [undefined];
    const share = Math.ceil(literals.length / sizes.length);
    sizes.forEach((size, stream) => {
      const bits = new Backward(packed.take(size));
      for (let at = stream * share; at < Math.min(literals.length, (stream + 1) * share); at++) {
        const code = this.#huffman.codes[bits.peek(this.#huffman.log)];
        literals[at] = code.symbol;
        bits.position -= code.bits;
      }
    });
    return literals;
  }

  #runSequences(source, count, literals) {
    const modes = source.read(8);
    this.#tables = USUAL_TABLES.map((usual, index) => {
      const single = () => ({ log: 0, states: [{ symbol: source.read(8), bits: 0, base: 0 }] });
      const ways = [() => usual, single, () => readStateTable(source), () => this.#tables[index]];
      return ways[(modes >> (6 - 2 * index)) & 3]();
    });
    const bits = new Backward(source.take());
    const [literal, offset, match] = this.#tables.map((table) => new Walk(table, bits));
    const lengthIn = ({ base, bits: extra }) => base + bits.read(extra);
    for (; count > 0; count--) {
      const code = (1 << offset.state.symbol) + bits.read(offset.state.symbol);
      const matched = lengthIn(MATCH_RANGES[match.state.symbol]);
      const fresh = lengthIn(LITERAL_RANGES[literal.state.symbol]);
      this.append(literals.take(fresh));
      const [back, end] = [this.#offsetFor(code, fresh), this.length + matched];
      for (; this.length < end; this.length++) this.text[this.length] = this.text[this.length - back];
      for (const walk of [literal, match, offset]) walk.step();
    }
  }

  // A code up to 3 repeats one of the latest offsets.
  #offsetFor(code, literalLength) {
    const index = code > 3 ? 4 : code - 1 + (literalLength === 0);
    const offset = [...this.#offsets, this.#offsets[0] - 1, code - 3][index];
    this.#offsets = [offset, ...this.#offsets.filter((_, at) => at !== index)].slice(0, 3);
    return offset;
  }
}

// Bytes that are no frame come back as they are, as a replay may be plain text.
export function unpackReplay(bytes) {
  const [source, frame] = [new Forward(bytes), new Frame()];
  if (source.take(4).join() !== "40,181,47,253") return bytes;
  const flags = source.read(8);
  const isSingle = (flags >> 5) & 1;
  source.take(1 - isSingle + [0, 1, 2, 4][flags & 3] + [isSingle, 2, 4, 8][flags >> 6]);
  for (let isLast = 0; !isLast; ) {
    isLast = source.read(1);
    const [kind, size] = [source.read(2), source.read(21)];
    if (kind === 2) frame.unpackBlock(new Forward(source.take(size)));
    else frame.append(kind ? new Uint8Array(size).fill(source.take(1)[0]) : source.take(size));
  }
  return frame.text.subarray(0, frame.length);
}
