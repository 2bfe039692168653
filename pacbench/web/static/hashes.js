// SHA-256 and CRC-32. The browser's own SHA-256 is asynchronous, and missing on plain http.

const PRIMES = [];
for (let number = 2; PRIMES.length < 64; number++) {
  if (PRIMES.every((prime) => number % prime)) PRIMES.push(number);
}

// The first 32 bits after the point of a root, found in whole numbers so that no engine rounds.
function rootBits(prime, degree) {
  const target = BigInt(prime) << (32n * degree);
  let root = 0n;
  for (let bit = 1n << 36n; bit; bit >>= 1n) {
    if ((root + bit) ** degree <= target) root += bit;
  }
  return Number(BigInt.asIntN(32, root));
}

const FIRST_STATE = PRIMES.slice(0, 8).map((prime) => rootBits(prime, 2n));
const ROUND_KEYS = PRIMES.map((prime) => rootBits(prime, 3n));
const rotated = (word, bits) => (word >>> bits) | (word << (32 - bits));

export function sha256(bytes) {
  const padded = new Uint8Array(Math.ceil((bytes.length + 9) / 64) * 64);
  const view = new DataView(padded.buffer);
  padded.set(bytes);
  padded[bytes.length] = 0x80;
  view.setBigUint64(padded.length - 8, BigInt(bytes.length * 8));
  const words = new Int32Array(64);
  let state = FIRST_STATE;
  for (let block = 0; block < padded.length; block += 64) {
    let [a, b, c, d, e, f, g, h] = state;
    for (let round = 0; round < 64; round++) {
      words[round] = round < 16 ? view.getInt32(block + 4 * round) : nextWord(words, round);
      const choice = (rotated(e, 6) ^ rotated(e, 11) ^ rotated(e, 25)) + ((e & f) ^ (~e & g));
      const sum = (h + choice + ROUND_KEYS[round] + words[round]) | 0;
      const vote = (rotated(a, 2) ^ rotated(a, 13) ^ rotated(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
      h = g; g = f; f = e; e = (d + sum) | 0;
      d = c; c = b; b = a; a = (sum + vote) | 0;
    }
    const before = state;
    state = [a, b, c, d, e, f, g, h].map((word, index) => (word + before[index]) | 0);
  }
  return state.map((word) => word >>> 0);
}

function nextWord(words, round) {
  const early = words[round - 15];
  const late = words[round - 2];
  const first = rotated(early, 7) ^ rotated(early, 18) ^ (early >>> 3);
  const second = rotated(late, 17) ^ rotated(late, 19) ^ (late >>> 10);
  return words[round - 16] + first + words[round - 7] + second;
}

export function crc32(bytes) {
  let remainder = ~0;
  for (const byte of bytes) {
    remainder ^= byte;
    for (let bit = 0; bit < 8; bit++) remainder = (remainder >>> 1) ^ (0xedb88320 & -(remainder & 1));
  }
  return ~remainder >>> 0;
}

export const hex = (word) => word.toString(16).padStart(8, "0");
