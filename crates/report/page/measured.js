// What a run has measured: the emulator's profile, a trace from hardware, or both.

import { counted } from "./dom.js";

/**
 * @typedef {object} MeasuredData A value for each instruction. A profile gives the first five, and a trace the others.
 * @property {number[]} [count]
 * @property {number[]} [lanes]
 * @property {number[]} [conflicts]
 * @property {number[]} [lines]
 * @property {number[]} [linesNeeded]
 * @property {number[]} [hits]
 * @property {number[]} [latency]
 * @property {number[]} [stall]
 * @property {number[]} [idle]
 *
 * @typedef {object} Column
 * @property {string} heading
 * @property {string} meaning
 * @property {(at: number) => string} text
 * @property {(at: number) => number} weight What the instruction costs in this way, in the whole run.
 * @property {number} most The greatest weight.
 * @property {string} [worst] The heading of the list of the heaviest, if there is one.
 * @property {(at: number) => string} tell A whole sentence's worth.
 */

const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/**
 * A number in at most five characters.
 * @param {number} value
 */
export function brief(value) {
  return Number.isInteger(value) && value < 1e4 ? String(value) : COMPACT.format(Math.round(value * 10) / 10);
}

/** @param {number} share */
export function percent(share) {
  return share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`;
}

export class Measured {
  /**
   * @param {MeasuredData} data
   * @param {number} wave The lanes of a wave.
   */
  constructor(data, wave) {
    this.data = data;
    const runs = [data.count, data.hits].filter((values) => values !== undefined);
    /** How often waves ran each instruction. Empty if nothing was measured. */
    this.runs = runs[0] ?? [];
    /** Whether any of the runs got to each. */
    this.ran = this.runs.map((_, at) => runs.some((values) => values[at] > 0));
    /** What the graph and the plot are shaded by: cycles if there is a trace, and else executions. */
    this.heat = data.latency ?? this.runs;
    this.heatName = data.latency ? "cycles" : "executions";
    this.totalHeat = Math.max(1, this.sum(0, this.heat.length));
    const columns = [...profileColumns(data, wave), ...traceColumns(data, this.totalHeat)].map((column) => ({
      ...column,
      most: this.runs.reduce((most, _, at) => Math.max(most, column.weight(at)), 0),
    }));
    /** @type {Column[]} */
    this.columns = columns.filter(({ most, worst }) => most > 0 || !worst);
  }

  get exists() {
    return this.runs.length > 0;
  }

  /** @param {number} at */
  neverRan(at) {
    return this.exists && !this.ran[at];
  }

  /**
   * @param {number} first
   * @param {number} end
   */
  sum(first, end, values = this.heat) {
    let sum = 0;
    for (let at = first; at < Math.min(end, values.length); at++) sum += values[at];
    return sum;
  }
}

/**
 * @param {MeasuredData} data
 * @param {number} wave
 * @returns {Omit<Column, "most">[]}
 */
function profileColumns({ count, lanes = [], conflicts = [], lines = [], linesNeeded = [] }, wave) {
  if (!count) return [];
  const active = (/** @type {number} */ at) => lanes[at] / count[at];
  return [
    {
      heading: "runs",
      meaning: "How often waves ran it in the emulator",
      text: (at) => (count[at] ? brief(count[at]) : "–"),
      weight: (at) => count[at],
      tell: (at) => (count[at] ? `ran ${counted(count[at], "time")}` : "never ran in the emulator"),
    },
    {
      heading: "lanes",
      meaning: "The active lanes, on average",
      text: (at) => (count[at] ? brief(active(at)) : ""),
      weight: (at) => (count[at] ? Math.max(0, wave * count[at] - lanes[at]) : 0),
      worst: "Idle lanes",
      tell: (at) => (count[at] ? `${brief(active(at))} of ${wave} lanes active` : ""),
    },
    {
      heading: "banks",
      meaning: "The extra cycles of each run for LDS bank conflicts",
      text: (at) => (conflicts[at] && count[at] ? `+${brief(conflicts[at] / count[at])}` : ""),
      weight: (at) => conflicts[at],
      worst: "Bank conflicts",
      tell: (at) => (conflicts[at] ? `${counted(conflicts[at], "extra cycle")} for bank conflicts` : ""),
    },
    {
      heading: "lines",
      meaning: "The cache lines that it touched, as a multiple of those that it needed",
      text: (at) => (linesNeeded[at] ? `${brief(lines[at] / linesNeeded[at])}×` : ""),
      weight: (at) => Math.max(0, lines[at] - linesNeeded[at]),
      worst: "Cache lines not needed",
      tell: (at) =>
        lines[at] ? `${counted(lines[at], "cache line")} where ${linesNeeded[at].toLocaleString("en")} would do` : "",
    },
  ];
}

/**
 * @param {MeasuredData} data
 * @param {number} total The cycles of all instructions.
 * @returns {Omit<Column, "most">[]}
 */
function traceColumns({ hits, latency = [], stall = [], idle = [] }, total) {
  if (!hits) return [];
  /** @type {(values: number[], at: number) => string} */
  const each = (values, at) => (hits[at] ? brief(values[at] / hits[at]) : "");
  return [
    {
      heading: "hits",
      meaning: "How often the traced waves ran it",
      text: (at) => (hits[at] ? brief(hits[at]) : "–"),
      weight: (at) => hits[at],
      tell: (at) => (hits[at] ? `traced ${counted(hits[at], "time")}` : "no traced wave ran it"),
    },
    {
      heading: "cycles",
      meaning: "Its cycles for each hit, stalls included. The bar is for all hits together",
      text: (at) => each(latency, at),
      weight: (at) => latency[at],
      worst: "Cycles",
      tell: (at) => (hits[at] ? `${each(latency, at)} cycles each, ${percent(latency[at] / total)} of all` : ""),
    },
    {
      heading: "stall",
      meaning: "The cycles of each hit in which it could not issue",
      text: (at) => (stall[at] ? each(stall, at) : ""),
      weight: (at) => stall[at],
      worst: "Stalls",
      tell: (at) => (hits[at] ? `${each(stall, at)} stalled, and ${each(idle, at)} idle before it` : ""),
    },
  ];
}
