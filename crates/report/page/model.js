// The data in the page, and what follows from it. Instructions, blocks and loops are known by their indexes.

import { byId } from "./dom.js";

/**
 * @typedef {object} Entry A row of the table.
 * @property {string} key
 * @property {string} name
 * @property {string} symbol
 * @property {string} target
 * @property {string} object Empty if the file is one code object.
 * @property {boolean} isKernel
 * @property {string | null} limit What limits occupancy.
 * @property {Record<string, number | null>} figures
 *
 * @typedef {{file: string, units: string[], entries: Entry[]}} Index
 * @typedef {{start: number, loop: number | null, successors: number[]}} Block
 * @typedef {{header: number, parent: number | null}} Loop
 * @typedef {{at: number, counter: string, awaited: number[]}} Wait
 * @typedef {{at: number, severity: string, rule: string, message: string, related: number[], fix: string[]}} Finding
 * @typedef {{at: number, label: string, to: number | null, key: string | null}} Reference
 * @typedef {{file: string, line: number, text: string | null}} SourceLine
 *
 * @typedef {object} Body
 * @property {string} address
 * @property {string[]} text
 * @property {number[]} sizes
 * @property {number[]} units
 * @property {Reference[]} references
 * @property {Block[]} blocks
 * @property {Loop[]} loops Outer ones come before those in them.
 * @property {{name: string, counts: number[]}[]} live
 * @property {Wait[]} waits
 * @property {Finding[]} findings
 * @property {SourceLine[]} sources
 * @property {[at: number, source: number][]} places Where the source line changes.
 */

/**
 * @param {string} id
 * @returns {Promise<unknown>}
 */
export async function readData(id) {
  const holder = byId(id);
  const text = holder.textContent ?? "";
  if (holder.getAttribute("type") === "application/json") return JSON.parse(text);
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

/**
 * @template T
 * @param {Map<number, T[]>} lists
 * @param {number} key
 * @param {T} value
 */
export function addTo(lists, key, value) {
  const list = lists.get(key);
  if (list) list.push(value);
  else lists.set(key, [value]);
}

export class Model {
  /**
   * @param {Entry} entry
   * @param {Body} body
   * @param {string[]} units
   */
  constructor(entry, body, units) {
    this.entry = entry;
    this.body = body;
    this.units = units;
    this.length = body.text.length;
    this.start = BigInt(body.address);
    this.offsets = new Uint32Array(this.length + 1);
    body.sizes.forEach((size, at) => (this.offsets[at + 1] = this.offsets[at] + size));
    this.blockOf = new Uint32Array(this.length);
    /** @type {Map<number, number[]>} */
    this.predecessors = new Map();
    body.blocks.forEach(({ start, successors }, block) => {
      this.blockOf.fill(block, start, this.endOf(block));
      for (const next of successors) addTo(this.predecessors, next, block);
    });
    this.references = new Map(body.references.map((reference) => [reference.at, reference]));
    /** @type {Map<number, Wait[]>} */
    this.waits = new Map();
    /** @type {Map<number, number[]>} */
    this.waiters = new Map();
    for (const wait of body.waits) {
      addTo(this.waits, wait.at, wait);
      for (const at of wait.awaited) if (this.waiters.get(at)?.at(-1) !== wait.at) addTo(this.waiters, at, wait.at);
    }
    /** @type {Map<number, Finding[]>} */
    this.findings = new Map();
    for (const finding of body.findings) addTo(this.findings, finding.at, finding);
    this.live = body.live.map(({ name, counts }) => {
      const peak = counts.reduce((most, count) => Math.max(most, count), 0);
      return { name, counts, peak, peakAt: counts.indexOf(peak) };
    });
    this.live = this.live.filter(({ peak }) => peak > 0);
    this.loops = this.measureLoops();
  }

  /** Each loop with its depth, and its instructions by unit and by name. Those of inner loops count too. */
  measureLoops() {
    const loops = this.body.loops.map((loop) => ({
      ...loop,
      depth: 1,
      size: 0,
      units: this.units.map(() => 0),
      /** @type {Map<string, number>} */
      names: new Map(),
    }));
    for (const loop of loops) if (loop.parent !== null) loop.depth += loops[loop.parent].depth;
    this.body.blocks.forEach(({ start, loop }, block) => {
      if (loop === null) return;
      const { units, names } = loops[loop];
      loops[loop].size += this.endOf(block) - start;
      for (let at = start; at < this.endOf(block); at++) {
        units[this.body.units[at]]++;
        names.set(this.mnemonic(at), (names.get(this.mnemonic(at)) ?? 0) + 1);
      }
    });
    for (const { parent, size, units, names } of loops.toReversed()) {
      if (parent === null) continue;
      const outer = loops[parent];
      outer.size += size;
      units.forEach((count, unit) => (outer.units[unit] += count));
      names.forEach((count, name) => outer.names.set(name, (outer.names.get(name) ?? 0) + count));
    }
    return loops;
  }

  /** @param {number} block */
  blockMix(block) {
    const mix = { units: this.units.map(() => 0), hasFindings: false };
    for (let at = this.body.blocks[block].start, end = this.endOf(block); at < end; at++) {
      mix.units[this.body.units[at]]++;
      mix.hasFindings ||= this.findings.has(at);
    }
    return mix;
  }

  /** @param {number} block */
  endOf(block) {
    return this.body.blocks[block + 1]?.start ?? this.length;
  }

  /** @param {number} block */
  depthOf(block) {
    const loop = this.body.blocks[block]?.loop ?? null;
    return loop === null ? 0 : this.loops[loop].depth;
  }

  /** @param {number} at */
  address(at) {
    return (this.start + BigInt(this.offsets[at])).toString(16);
  }

  /** @param {number} at */
  mnemonic(at) {
    return this.body.text[at].split(" ", 1)[0];
  }

  /**
   * What follows the `#` in the address of an instruction.
   * @param {number} at
   */
  place(at) {
    return `${this.entry.key}/${at}`;
  }
}

/** @param {number} block */
export function labelOf(block) {
  return `.LBB${block}`;
}
