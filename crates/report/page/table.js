// The table of kernels and functions.

import { byId, counted, element, inputById, link, titled } from "./dom.js";
import { nameNodes } from "./names.js";
import { Rows } from "./rows.js";

/** @import { Entry, Index } from "./model.js" */
/** @import { NamePart } from "./names.js" */

/** The key of each figure, its heading, and what it means. */
export const FIGURES = [
  ["instructions", "Instructions", "The number of instructions"],
  ["size", "Bytes", "The size of the code"],
  ["vgprs", "VGPRs", "The vector registers that it declares, with the AGPRs"],
  ["peak", "Peak live", "The most of those that are live at once"],
  ["agprs", "AGPRs", "The accumulation registers that it declares"],
  ["sgprs", "SGPRs", "The scalar registers that it declares"],
  ["spills", "Spills", "Spilled VGPRs and SGPRs"],
  ["lds", "LDS", "Bytes of LDS for each workgroup"],
  ["scratch", "Scratch", "Bytes of scratch memory for each lane"],
  ["wave", "Wave", "Lanes in a wave"],
  ["occupancy", "Occupancy", "Waves on each SIMD"],
  ["loops", "Loops", "The number of loops"],
  ["findings", "Findings", "What gfxasm check reports"],
  ["executed", "Executed", "The instructions that waves ran in the emulator"],
  ["cycles", "Traced cycles", "The cycles of all instructions in the trace"],
];

/** Figures that are best at zero. */
export const UNWANTED = new Set(["spills", "findings"]);

export class Table {
  /**
   * @param {Index} index
   * @param {Map<string, NamePart[]>} names
   */
  constructor({ file, entries }, names) {
    this.names = names;
    this.entries = entries;
    this.key = "";
    this.direction = 1;
    this.rows = new Rows(byId("entries"), entries.some(({ name }) => name.length > 28) ? 40 : 26);
    byId("file").textContent = file;
    inputById("filter").addEventListener("input", () => this.update());
    // C++ names need the room, so a column of nothing but zeros is left out.
    this.figures = FIGURES.filter(([key]) => UNWANTED.has(key) || entries.some(({ figures }) => figures[key]));
    const targetLength = entries.reduce((most, { target }) => Math.max(most, target.length), 6);
    const widths = this.figures.map(([, heading]) => `${Math.max(7, heading.length + 1.5)}ch`);
    byId("table").style.setProperty("--columns", `${targetLength + 2}ch ${widths.join(" ")}`);
    byId("table").style.setProperty("--figures", `calc(${[`${targetLength + 2}ch`, ...widths].join(" + ")})`);
    const headings = [["name", "Name", "The name, demangled"], ["target", "Target", "The target ID"], ...this.figures];
    this.headings = headings.map(([key, heading, meaning]) => {
      const cell = element("div", "", titled(element("button", "", heading), meaning));
      cell.role = "columnheader";
      cell.dataset.key = key;
      cell.addEventListener("click", () => this.sortBy(key));
      return cell;
    });
    byId("columns").append(...this.headings);
    this.update();
  }

  /**
   * The first click puts first what most needs a look.
   * @param {string} key
   */
  sortBy(key) {
    const firstDirection = ["name", "target", "occupancy"].includes(key) ? 1 : -1;
    this.direction = key === this.key ? -this.direction : firstDirection;
    this.key = key;
    const order = this.direction > 0 ? "ascending" : "descending";
    for (const cell of this.headings) cell.ariaSort = cell.dataset.key === key ? order : null;
    this.update();
  }

  update() {
    const { key, direction } = this;
    const words = inputById("filter").value.toLowerCase().split(" ").filter(Boolean);
    const shown = this.entries.filter(({ name, symbol, target }) =>
      words.every((word) => [name, symbol, target].some((text) => text.toLowerCase().includes(word))),
    );
    /** @param {Entry} entry */
    const value = (entry) => (key === "name" || key === "target" ? entry[key] : (entry.figures[key] ?? null));
    shown.sort((one, other) => {
      const [left, right] = [value(one), value(other)];
      if (left === null || right === null) return Number(left === null) - Number(right === null);
      return left === right ? 0 : left < right ? -direction : direction;
    });
    const kernels = shown.filter((entry) => entry.isKernel).length;
    const functions = kernels < shown.length ? `, ${counted(shown.length - kernels, "function")}` : "";
    byId("count").textContent = counted(kernels, "kernel") + functions;
    this.rows.show(shown.length, (at) => entryRow(shown[at], this.figures, this.names));
  }
}

/**
 * @param {Entry} entry
 * @param {string[][]} columns
 * @param {Map<string, NamePart[]>} names
 */
function entryRow({ key, name, target, object, isKernel, limit, figures }, columns, names) {
  const cells = columns.map(([figure]) => {
    const value = figures[figure] ?? null;
    const tone = !value ? "quiet" : UNWANTED.has(figure) ? "unwanted" : "";
    const cell = element("div", tone, value === null ? "–" : value.toLocaleString("en"));
    return figure === "occupancy" && limit ? titled(cell, `Limited by: ${limit}`) : cell;
  });
  const shown = link(key, ...nameNodes(names.get(name) ?? []));
  cells.unshift(
    titled(element("div", "", isKernel ? "" : element("span", "tag", "function"), shown), name),
    titled(element("div", "", target), object || target),
  );
  for (const cell of cells) cell.role = "cell";
  const row = element("div", "entry", ...cells);
  row.role = "row";
  return row;
}
