// Registers: those that are live at each instruction, and their names.

import { element } from "./dom.js";

/**
 * @typedef {number[]} Runs Each is 64 times the number of a register, plus the count of those from there on.
 * @typedef {{name: string, first: number, end: number}} RegisterFile
 * @typedef {{file: string, first: number, last: number}} Operand
 *
 * @typedef {object} RegisterData
 * @property {RegisterFile[]} files
 * @property {[number: number, name: string][]} special
 * @property {Runs} available
 * @property {Runs} changes From the last line back: the registers that differ from the next line's, and then a zero.
 */

const TOKEN = /\b(?:[vsa]|ttmp)(?:\d+\b|\[\d+:\d+\])|[A-Za-z_.$][\w.$]*|-?\d[\w.]*|[^]/g;
const NUMBERED = /^([vsa]|ttmp)\[?(\d+)(?::(\d+))?\]?$/;
const SPECIAL = /^(vcc|exec|m0|scc|null|flat_scratch|xnack_mask|src_\w+)(_lo|_hi)?$/;

/** @param {string} text */
export function tokensOf(text) {
  return text.match(TOKEN) ?? [];
}

/**
 * @param {string} token
 * @returns {Operand | null}
 */
export function operandOf(token) {
  const numbered = NUMBERED.exec(token);
  if (numbered) return { file: numbered[1], first: Number(numbered[2]), last: Number(numbered[3] ?? numbered[2]) };
  const special = SPECIAL.exec(token);
  return special && { file: special[1], first: Number(special[2] === "_hi"), last: Number(special[2] !== "_lo") };
}

/**
 * @param {Operand | null} one
 * @param {Operand | null} other
 */
export function overlap(one, other) {
  return Boolean(one && other && one.file === other.file && one.first <= other.last && other.first <= one.last);
}

export class Registers {
  /**
   * @param {RegisterData} data
   * @param {number} length The function's lines.
   */
  constructor(data, length) {
    this.data = data;
    this.length = length;
    /** @type {number} */
    this.size = Math.max(...data.files.map(({ end }) => end));
    const fileOf = new Int8Array(this.size).fill(data.files.length);
    data.files.forEach(({ first, end }, file) => fileOf.fill(file, first, end));
    const [now, counts] = [new Int32Array(data.files.length + 1), data.files.map(() => new Uint16Array(length))];
    this.replay(
      0,
      (number, isLive) => (now[fileOf[number]] += isLive ? 1 : -1),
      (at) => counts.forEach((all, file) => (all[at] = now[file])),
    );
    const files = data.files.map(({ name }, file) => {
      const peak = counts[file].reduce((most, count) => Math.max(most, count), 0);
      return { name, counts: counts[file], peak, peakAt: counts[file].indexOf(peak) };
    });
    /** The counts of each file that is used. */
    this.live = files.filter(({ peak }) => peak > 0);
  }

  /**
   * Goes from the last line back to `first`, and gives a flag for each register that is live there.
   * @param {number} first
   * @param {(number: number, isLive: number) => void} onChange
   * @param {(at: number) => void} onLine
   * @returns {Uint8Array}
   */
  replay(first, onChange = () => {}, onLine = () => {}) {
    const [set, { changes }] = [new Uint8Array(this.size), this.data];
    for (let [at, next] = [this.length - 1, 0]; at >= first; at--, next++) {
      for (; changes[next]; next++) eachInRun(changes[next], (number) => onChange(number, (set[number] ^= 1)));
      onLine(at);
    }
    return set;
  }

  /** @param {Runs} runs */
  setOf(runs) {
    const set = new Uint8Array(this.size);
    for (const run of runs) eachInRun(run, (number) => (set[number] = 1));
    return set;
  }

  /** @param {number} at */
  before(at) {
    const live = this.replay(at);
    return { live, free: this.setOf(this.data.available).map((is, number) => is & ~live[number]) };
  }

  /**
   * Such as `v[0:3], v8 (5)  s2 (1)  vcc`, each file in its colour.
   * @param {Uint8Array} set
   * @returns {(Node | string)[]}
   */
  named(set) {
    const parts = this.data.files.flatMap(({ name, first, end }) => {
      const letter = name[0].toLowerCase();
      /** @type {string[]} */
      const runs = [];
      for (let from = set.indexOf(1, first), to = from; from >= 0 && from < end; from = set.indexOf(1, to)) {
        for (to = from; to < end && set[to];) to++;
        runs.push(to - from > 1 ? `${letter}[${from - first}:${to - first - 1}]` : `${letter}${from - first}`);
      }
      const count = element("span", "quiet", ` (${set.subarray(first, end).reduce((sum, is) => sum + is, 0)})`);
      return runs.length > 0 ? element("span", name, runs.join(", "), count) : [];
    });
    const special = this.data.special.flatMap(([number, name]) => (set[number] ? name : [])).join(", ");
    if (special) parts.push(element("span", "", special.replace(/(\w+)_lo, \1_hi/g, "$1")));
    return parts.length > 0 ? parts.flatMap((part, index) => (index ? ["  ", part] : [part])) : ["none"];
  }
}

/**
 * @param {number} run
 * @param {(number: number) => void} visit
 */
function eachInRun(run, visit) {
  const first = (run - 1) >> 6;
  for (let number = first; number < first + run - 64 * first; number++) visit(number);
}
