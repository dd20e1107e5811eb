// The data in the page, and what follows from it. Instructions, blocks and loops are known by their indexes.

import { Measured } from "./measured.js";
import { Registers } from "./registers.js";

/** @import { MeasuredData } from "./measured.js" */
/** @import { RegisterData, Runs } from "./registers.js" */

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
 * @typedef {{counter: string, retired: number[], isForCaller: boolean, isUncertain: boolean}} Awaited
 * @typedef {{at: number, counters: Awaited[]}} Wait
 * @typedef {{at: number, severity: string, rule: string, message: string, related: number[], fix: string[]}} Finding
 * @typedef {{at: number, label: string, to: number | null, key: string | null}} Reference
 * @typedef {{file: string, line: number, text: string | null}} SourceLine
 *
 * @typedef {object} Bounds Lower bounds on one round of a loop.
 * @property {string} headline
 * @property {number} shared The cycles of a SIMD when many waves run the loop.
 * @property {string} sharedBy
 * @property {number | null} matrixShare
 * @property {{unit: string, cycles: number, most: number}[]} units
 * @property {number[]} chain
 * @property {number} chainCycles
 * @property {{at: number, load: number, cycles: number}[]} waits
 *
 * @typedef {object} Body
 * @property {string} address
 * @property {string[]} text
 * @property {number[]} sizes
 * @property {number[]} units
 * @property {Reference[]} references
 * @property {Block[]} blocks
 * @property {[at: number, name: string][]} labels The file's symbols within the function.
 * @property {(Loop & {live: Runs, unused: Runs, free: Runs, bounds: Bounds})[]} loops Outer ones come before those in them.
 * @property {RegisterData} registers
 * @property {MeasuredData} measured
 * @property {Wait[]} waits
 * @property {Finding[]} findings
 * @property {SourceLine[]} sources
 * @property {[at: number, source: number][]} places Where the source line changes.
 */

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
    this.waits = new Map(body.waits.map((wait) => [wait.at, wait]));
    /** @type {Map<number, number[]>} */
    this.waiters = new Map();
    for (const { at } of body.waits) for (const operation of this.retiredAt(at)) addTo(this.waiters, operation, at);
    /** @type {Map<number, string[]>} */
    this.labels = new Map();
    for (const [at, name] of body.labels) addTo(this.labels, at, name);
    /** @type {Map<number, Finding[]>} */
    this.findings = new Map();
    for (const finding of body.findings) addTo(this.findings, finding.at, finding);
    this.registers = new Registers(body.registers, this.length);
    this.live = this.registers.live;
    this.measured = new Measured(body.measured, entry.figures.wave ?? 64);
    this.loops = this.measureLoops();
  }

  /**
   * What a wait retires, on all its counters.
   * @param {number} at
   */
  retiredAt(at) {
    return [...new Set(this.waits.get(at)?.counters.flatMap(({ retired }) => retired))].sort(
      (one, other) => one - other,
    );
  }

  /**
   * Whether an instruction is a wait that waits for nothing.
   * @param {number} at
   */
  isIdle(at) {
    return (
      this.waits.get(at)?.counters.every((it) => !it.retired.length && !it.isForCaller && !it.isUncertain) ?? false
    );
  }

  /**
   * The instruction that a label stands before.
   * @param {string} name In lower case.
   */
  labelled(name) {
    const block = /^\.lbb(\d+)$/.exec(name)?.[1];
    return block
      ? this.body.blocks[Number(block)]?.start
      : this.body.labels.find((it) => it[1].toLowerCase() === name)?.[0];
  }

  /**
   * The instruction that holds a byte of the function.
   * @param {number} offset
   */
  holding(offset) {
    const next = this.offsets.findIndex((start) => start > offset);
    return next > 0 ? next - 1 : undefined;
  }

  /** Each loop with its depth, what was measured in it, and its instructions by unit and by name. Inner loops count too. */
  measureLoops() {
    const loops = this.body.loops.map((loop) => ({
      ...loop,
      depth: 1,
      size: 0,
      heat: 0,
      cycles: 0,
      units: this.units.map(() => 0),
      /** @type {Map<string, number>} */
      names: new Map(),
    }));
    for (const loop of loops) if (loop.parent !== null) loop.depth += loops[loop.parent].depth;
    this.body.blocks.forEach(({ start, loop }, block) => {
      if (loop === null) return;
      const { units, names } = loops[loop];
      loops[loop].size += this.endOf(block) - start;
      loops[loop].heat += this.measured.sum(start, this.endOf(block));
      for (const values of [this.measured.data.latency, this.measured.data.idle]) {
        loops[loop].cycles += this.measured.sum(start, this.endOf(block), values ?? []);
      }
      for (let at = start; at < this.endOf(block); at++) {
        units[this.body.units[at]]++;
        names.set(this.mnemonic(at), (names.get(this.mnemonic(at)) ?? 0) + 1);
      }
    });
    for (const { parent, size, heat, cycles, units, names } of loops.toReversed()) {
      if (parent === null) continue;
      const outer = loops[parent];
      outer.size += size;
      outer.heat += heat;
      outer.cycles += cycles;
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
