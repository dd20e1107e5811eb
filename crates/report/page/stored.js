// The blocks of data in the page, which are made to be quick to write, and how they become those of the model.

import { byId } from "./dom.js";
import { unpack } from "./lz4.js";

/** @import { Body, Bounds, Index } from "./model.js" */
/** @import { RegisterData } from "./registers.js" */

/**
 * @typedef {object} BoundsRows
 * @property {[unit: string, cycles: number, most: number][]} units
 * @property {[at: number, load: number, cycles: number][]} waits
 *
 * @typedef {object} BodyRows
 * @property {[at: number, label: string, to: number | null, key: string | null][]} references
 * @property {[start: number, loop: number | null, successors: number[]][]} blocks
 * @property {(Omit<Body["loops"][0], "bounds"> & {bounds: Omit<Bounds, keyof BoundsRows> & BoundsRows})[]} loops
 * @property {Omit<RegisterData, "changes"> & {changes: string}} registers Each run is three digits of base 64, and a
 *   space stands for a zero.
 * @property {[at: number, rows: [counter: string, back: number[], flags: number][]][]} waits `back` has how far before
 *   the wait each retired instruction is. Bit 0 of `flags` is `isForCaller`, and bit 1 `isUncertain`.
 * @property {string[]} files
 * @property {[file: number, line: number, text: string | null][]} sources
 * @property {number[]} places For each in turn, how far it is after the one before, and its source.
 *
 * @typedef {Omit<Body, keyof BodyRows> & BodyRows} StoredBody
 */

const DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/**
 * @param {string} id
 * @returns {unknown}
 */
function readData(id) {
  const holder = byId(id);
  const text = holder.textContent ?? "";
  if (holder.getAttribute("type") === "application/json") return JSON.parse(text);
  const binary = atob(text);
  const block = new Uint8Array(binary.length);
  for (let at = 0; at < block.length; at++) block[at] = binary.charCodeAt(at);
  return JSON.parse(new TextDecoder().decode(unpack(block, Number(holder.getAttribute("data-size")))));
}

/** @param {string} text */
function changesIn(text) {
  const digit = (/** @type {number} */ at) => DIGITS.indexOf(text[at]);
  const changes = [];
  for (let at = 0; at < text.length; at += text[at] === " " ? 1 : 3) {
    changes.push(text[at] === " " ? 0 : (digit(at) << 12) | (digit(at + 1) << 6) | digit(at + 2));
  }
  return changes;
}

/** @param {StoredBody["waits"][0]} row */
function waitIn([at, rows]) {
  const counters = rows.map(([counter, back, flags]) => ({
    counter,
    retired: back.map((distance) => at - distance),
    isForCaller: Boolean(flags & 1),
    isUncertain: Boolean(flags & 2),
  }));
  return { at, counters };
}

/** @param {number[]} steps */
function placesIn(steps) {
  /** @type {Body["places"]} */
  const places = [];
  for (let [next, at] = [0, 0]; next < steps.length; next += 2) places.push([(at += steps[next]), steps[next + 1]]);
  return places;
}

/**
 * @param {StoredBody} stored
 * @returns {Body}
 */
export function bodyOf({ references, blocks, loops, registers, waits, files, sources, places, ...rest }) {
  return {
    ...rest,
    references: references.map(([at, label, to, key]) => ({ at, label, to, key })),
    blocks: blocks.map(([start, loop, successors]) => ({ start, loop, successors })),
    loops: loops.map(({ bounds, ...loop }) => ({
      ...loop,
      bounds: {
        ...bounds,
        units: bounds.units.map(([unit, cycles, most]) => ({ unit, cycles, most })),
        waits: bounds.waits.map(([at, load, cycles]) => ({ at, load, cycles })),
      },
    })),
    registers: { ...registers, changes: changesIn(registers.changes) },
    waits: waits.map(waitIn),
    sources: sources.map(([file, line, text]) => ({ file: files[file], line, text })),
    places: placesIn(places),
  };
}

/** @param {string} key */
export function readBody(key) {
  return bodyOf(/** @type {StoredBody} */ (readData(`body-${key}`)));
}

export function readIndex() {
  return /** @type {Index} */ (readData("index"));
}
