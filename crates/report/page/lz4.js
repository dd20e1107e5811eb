// LZ4's block format: sequences, each of some bytes as they are and then a copy of earlier ones. The last has no copy.

const SHORTEST_COPY = 4;

/**
 * @param {Uint8Array} block
 * @param {number} size What it unpacks to.
 */
export function unpack(block, size) {
  const bytes = new Uint8Array(size);
  let [from, to] = [0, 0];
  /** A length of 15 goes on in the next bytes, up to the first that is not 255. */
  const whole = (/** @type {number} */ length) => {
    for (let goesOn = length === 15; goesOn; goesOn = block[from++] === 255) length += block[from];
    return length;
  };
  while (from < block.length) {
    const lengths = block[from++];
    for (let left = whole(lengths >> 4); left > 0; left--) bytes[to++] = block[from++];
    if (from >= block.length) break;
    const distance = block[from++] | (block[from++] << 8);
    // A copy may reach into its own bytes, and then repeats them.
    for (let left = SHORTEST_COPY + whole(lengths & 15); left > 0; left--, to++) bytes[to] = bytes[to - distance];
  }
  return bytes;
}
