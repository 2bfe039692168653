// Zstandard's two ways of reading bits, and its tables of codes, as RFC 8878 gives them.

export const highBit = (number) => 31 - Math.clz32(number);

// Up to 25 of them.
function bitsAt(bytes, position, count) {
  const at = position >> 3;
  const word = bytes[at] | (bytes[at + 1] << 8) | (bytes[at + 2] << 16) | (bytes[at + 3] << 24);
  return (word >>> (position & 7)) & ((1 << count) - 1);
}

export class Forward {
  position = 0;

  constructor(bytes) {
    this.bytes = bytes;
  }

  read(count) {
    this.position += count;
    return bitsAt(this.bytes, this.position - count, count);
  }

  // From the next whole byte. With no length, it takes all the rest.
  take(length) {
    const start = (this.position + 7) >> 3;
    const end = length === undefined ? this.bytes.length : start + length;
    if (end > this.bytes.length) throw new Error("the file is cut off");
    this.position = 8 * end;
    return this.bytes.subarray(start, end);
  }
}

// It starts below the last set bit. Past the first byte it reads zeros.
export class Backward {
  constructor(bytes) {
    this.bytes = bytes;
    this.position = 8 * (bytes.length - 1) + highBit(bytes.at(-1));
  }

  peek(count) {
    const start = this.position - count;
    return start >= 0 ? bitsAt(this.bytes, start, count) : bitsAt(this.bytes, 0, Math.max(0, this.position)) << -start;
  }

  read(count) {
    const value = this.peek(count);
    this.position -= count;
    return value;
  }
}

// For finite state entropy. A count of -1 is a symbol that is rarer than one state.
export function stateTable(log, counts) {
  const size = 1 << log;
  const symbols = new Array(size);
  let [free, place] = [size, 0];
  counts.forEach((count, symbol) => count === -1 && (symbols[--free] = symbol));
  counts.forEach((count, symbol) => {
    for (let placed = 0; placed < count; placed++) {
      symbols[place] = symbol;
      do place = (place + (size >> 1) + (size >> 3) + 3) & (size - 1);
      while (place >= free);
    }
  });
  const next = counts.map(Math.abs);
  const states = symbols.map((symbol) => {
    const bits = log - highBit(next[symbol]);
    return { symbol, bits, base: (next[symbol]++ << bits) - size };
  });
  return { log, states };
}

export function readStateTable(source) {
  const [log, counts] = [source.read(4) + 5, []];
  for (let left = 1 << log; left > 0; ) {
    const bits = highBit(left + 1);
    const shortCodes = (2 << bits) - 2 - left;
    let value = source.read(bits);
    if (value >= shortCodes && source.read(1)) value += (1 << bits) - shortCodes;
    counts.push(value - 1);
    left -= Math.abs(value - 1);
    for (let zeros = value === 1 ? 3 : 0; zeros === 3; ) counts.push(...new Array((zeros = source.read(2))).fill(0));
    if (counts.length > 256) throw new Error("the file is damaged");
  }
  source.take(0);
  return stateTable(log, counts);
}

// One walk through such a table.
export class Walk {
  constructor({ log, states }, source) {
    [this.states, this.source] = [states, source];
    this.state = states[source.read(log)];
  }

  step() {
    this.state = this.states[this.state.base + this.source.read(this.state.bits)];
  }
}
