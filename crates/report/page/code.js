// The listing: labels, source lines, instructions and findings, with arrows for the branches.

import { byId, counted, element, link, shape, titled } from "./dom.js";
import { labelOf } from "./model.js";
import { operandOf, overlap, tokensOf } from "./registers.js";
import { Rows } from "./rows.js";

/** @import { Finding, Model, SourceLine } from "./model.js" */
/** @import { Operand } from "./registers.js" */
/** @typedef {{at: number, block?: number, symbol?: string, source?: SourceLine, place?: SourceLine, finding?: Finding}} Line */

const ROW_HEIGHT = 19;
const [GUTTER, LANE_WIDTH, LANES] = [54, 7, 6];
/** How many links a row has room for. */
const LINKS_IN_ROW = 4;
/** The characters of an instruction that can be scrolled to. The pane below has all. */
const WIDEST = 160;

/**
 * A link to an instruction, which shows its address.
 * @param {Model} model
 * @param {number} at
 */
export function addressLink(model, at) {
  return titled(link(model.place(at), model.address(at)), model.body.text[at]);
}

export class Listing {
  /** @param {(at: number, isExtending: boolean) => void} onPick */
  constructor(onPick) {
    this.rows = new Rows(byId("code"), ROW_HEIGHT);
    this.gutter = shape("svg", { class: "arrows", preserveAspectRatio: "none" });
    this.rows.spacer.append(this.gutter);
    /** @type {(first: number, last: number) => void} Told which instructions are in view. */
    this.onView = () => {};
    /** @type {Line[]} */
    this.lines = [];
    this.lineOf = new Uint32Array();
    /** The chosen instruction, and the other end of the chosen stretch. */
    this.selected = this.anchor = -1;
    /** @type {Set<number>} */
    this.related = new Set();
    /** @type {Operand | null} */
    this.marked = null;

    // Rows come and go, so the browser's own selection serves only within one.
    /** @type {number | null} */
    let pressed = null;
    this.rows.sheet.addEventListener("mousedown", ({ target, button, shiftKey, clientY }) => {
      if (!(target instanceof HTMLElement) || target.closest("a") || button !== 0) return;
      pressed = this.lines[this.rows.rowAt(clientY)].at;
      this.marked = target.classList.contains("register") ? operandOf(target.textContent ?? "") : null;
      onPick(pressed, shiftKey);
    });
    addEventListener("mousemove", ({ clientY, buttons }) => {
      if (buttons !== 1) pressed = null;
      if (pressed === null) return;
      const { at } = this.lines[this.rows.rowAt(clientY)];
      if (at !== this.selected) onPick(at, true);
    });
    addEventListener("mouseup", () => {
      if (pressed !== null && this.anchor !== this.selected) getSelection()?.removeAllRanges();
      pressed = null;
    });
  }

  /** @param {Model} model */
  show(model) {
    const { blocks, places, sources, text } = model.body;
    const sourceAt = new Map(places.map(([at, source]) => [at, sources[source]]));
    /** @type {Line[]} */
    const lines = (this.lines = []);
    this.lineOf = new Uint32Array(model.length);
    for (let at = 0; at < model.length; at++) {
      const [block, source] = [model.blockOf[at], sourceAt.get(at)];
      if (blocks[block]?.start === at) lines.push({ at, block });
      for (const symbol of model.labels.get(at) ?? []) lines.push({ at, symbol });
      // A source line without its text is not worth a row.
      if (source?.text) lines.push({ at, source });
      this.lineOf[at] = lines.push({ at, place: source?.text ? undefined : source }) - 1;
      for (const finding of model.findings.get(at) ?? []) lines.push({ at, finding });
    }
    this.selected = this.anchor = -1;
    this.related.clear();
    this.marked = null;
    const headings = [
      ...model.measured.columns.map(({ heading, meaning }) =>
        titled(element("span", `cell ${heading}`, heading), meaning),
      ),
      ...model.live.map(({ name }) => titled(element("span", `cell live ${name}`, name), `The live ${name}s`)),
    ];
    byId("cell-names").replaceChildren(...headings);
    byId("listing").classList.toggle("is-measured", model.measured.exists);
    const widest = Math.min(
      WIDEST,
      text.reduce((most, { length }) => Math.max(most, length), 0),
    );
    byId("listing").style.setProperty("--characters", String(widest + model.address(model.length).length + 4));
    byId("listing").style.setProperty("--live", String(model.live.length));
    byId("listing").style.setProperty("--measures", String(model.measured.columns.length));
    this.rows.onDraw = (first, end) => {
      this.paint();
      this.drawArrows(model, this.rows.first, this.rows.end);
      this.onView(lines[first].at, lines[end - 1].at);
    };
    this.rows.show(lines.length, (index) => this.row(model, lines[index]));
  }

  /**
   * @param {Model} model
   * @param {number} at
   * @param {boolean} isExtending Whether the stretch from the earlier choice to here is chosen.
   */
  select(model, at, isExtending) {
    this.selected = at;
    if (!isExtending || this.anchor < 0) this.anchor = at;
    this.related = new Set([
      ...model.retiredAt(at),
      ...(model.waiters.get(at) ?? []),
      ...(model.findings.get(at) ?? []).flatMap((finding) => finding.related),
    ]);
    this.rows.reveal(this.lineOf[at]);
  }

  /** The first and the last chosen instruction. */
  get stretch() {
    return [Math.min(this.anchor, this.selected), Math.max(this.anchor, this.selected)];
  }

  /**
   * Instructions as source, with their labels.
   * @param {Model} model
   * @param {number[]} stretch
   */
  source(model, [first, last]) {
    const targets = new Set(model.body.references.map(({ to }) => to));
    const lines = model.body.text.slice(first, last + 1).flatMap((text, index) => {
      const [at, block] = [first + index, model.blockOf[first + index]];
      const isLabelled = targets.has(at) && model.body.blocks[block].start === at && first < last;
      return isLabelled ? [`${labelOf(block)}:\n`, `\t${text}\n`] : `\t${text}\n`;
    });
    return lines.join("");
  }

  /** Shows what is chosen, without making any row anew. */
  paint() {
    const [first, last] = this.stretch;
    this.rows.host.classList.toggle("has-stretch", first < last);
    byId("copy").textContent = first < last ? `Copy ${last + 1 - first} lines` : "Copy all";
    for (const row of this.rows.sheet.querySelectorAll(".instruction")) {
      const at = Number(row.getAttribute("data-at"));
      row.classList.toggle("selected", first <= at && at <= last);
      row.classList.toggle("related", this.related.has(at));
    }
    for (const register of this.rows.sheet.querySelectorAll(".register")) {
      register.classList.toggle("marked", overlap(this.marked, this.marked && operandOf(register.textContent ?? "")));
    }
  }

  /**
   * @param {Model} model
   * @param {Line} line
   */
  row(model, { at, block, symbol, source, place, finding }) {
    const row = element("div", `line depth${Math.min(model.depthOf(model.blockOf[at]), 3)}`);
    row.dataset.at = String(at);
    row.classList.toggle("never", model.measured.neverRan(at));
    if (block !== undefined) {
      row.classList.add("label");
      row.append(element("b", "", `${labelOf(block)}:`), blockNote(model, block));
    } else if (symbol !== undefined) {
      row.classList.add("symbol");
      row.append(element("b", "", `${symbol}:`));
    } else if (source) {
      row.classList.add("source");
      row.append(placeOf(source), element("span", "note", source.text ?? ""));
    } else if (finding) {
      row.classList.add("finding", finding.severity);
      row.append(titled(element("span", "note", `▲ ${finding.severity}: ${finding.message}`), finding.message));
    } else {
      row.classList.add("instruction");
      const text = element("span", "text", ...this.tokens(model, at));
      row.append(element("span", "address", model.address(at)), text, waitNote(model, at));
      if (place) row.append(placeOf(place));
      row.append(cellsOf(model, at));
    }
    return row;
  }

  /**
   * @param {Model} model
   * @param {number} at
   * @returns {(Node | string)[]}
   */
  tokens(model, at) {
    const [text, mnemonic, reference] = [model.body.text[at], model.mnemonic(at), model.references.get(at)];
    const head = element("span", `mnemonic unit${model.body.units[at]}`, mnemonic);
    const operands = text.slice(mnemonic.length);
    const place = reference && (reference.to === null ? reference.key : model.place(reference.to));
    if (!reference || !place) return [head, ...this.operands(operands)];
    const target = link(place, reference.label);
    const start = operands.lastIndexOf(reference.label);
    if (start < 0) return [head, ...this.operands(operands), " → ", target];
    const [before, after] = [operands.slice(0, start), operands.slice(start + reference.label.length)];
    return [head, ...this.operands(before), target, ...this.operands(after)];
  }

  /** @param {string} text */
  operands(text) {
    return tokensOf(text).map((token) => {
      const operand = operandOf(token);
      if (!operand) return /^-?\d/.test(token) ? element("span", "number", token) : token;
      return element("span", `register ${{ v: "VGPR", a: "AGPR" }[operand.file] ?? "SGPR"}`, token);
    });
  }

  /**
   * The branches that start or end in these rows, the shortest innermost.
   * @param {Model} model
   * @param {number} first
   * @param {number} end
   */
  drawArrows(model, first, end) {
    /** @type {{at: number, to: number, from: number, target: number, low: number, high: number, lane: number}[]} */
    const arrows = [];
    for (const { at, to } of model.body.references) {
      if (to === null) continue;
      const [from, target] = [this.lineOf[at], this.lineOf[to]];
      if ((from < first || from >= end) && (target < first || target >= end)) continue;
      arrows.push({ at, to, from, target, low: Math.min(from, target), high: Math.max(from, target), lane: 0 });
    }
    arrows.sort((one, other) => one.high - one.low - (other.high - other.low));
    arrows.length = Math.min(arrows.length, 2 * (end - first));
    const y = (/** @type {number} */ row) => (Math.max(-1, Math.min(end - first, row - first)) + 0.5) * ROW_HEIGHT;
    const paths = arrows.map((arrow, index) => {
      const crossed = arrows.slice(0, index).filter(({ low, high }) => low <= arrow.high && arrow.low <= high);
      const lanes = crossed.map(({ lane, to }) => lane + Number(to !== arrow.to));
      arrow.lane = Math.min(LANES - 1, Math.max(0, ...lanes));
      const [x, tip] = [GUTTER - 12.5 - arrow.lane * LANE_WIDTH, GUTTER - 2];
      const chosen = this.selected === arrow.at || this.selected === arrow.to ? " chosen" : "";
      return shape("path", {
        class: `edge${arrow.target <= arrow.from ? " back" : ""}${chosen}`,
        d: `M${tip},${y(arrow.from)}H${x}V${y(arrow.target)}H${tip}m-4,-3l4,3l-4,3`,
      });
    });
    this.gutter.setAttribute("viewBox", `0 0 ${GUTTER} ${(end - first) * ROW_HEIGHT}`);
    Object.assign(this.gutter.style, { top: this.rows.sheet.style.top, height: `${(end - first) * ROW_HEIGHT}px` });
    this.gutter.replaceChildren(...paths);
  }
}

/**
 * The figures beside an instruction, each over a bar.
 * @param {Model} model
 * @param {number} at
 */
function cellsOf(model, at) {
  /** @type {(classes: string, text: string, share: number) => HTMLElement} */
  const cell = (classes, text, share) => {
    const made = element("span", `cell ${classes}${share === 1 ? " peak" : ""}`, text);
    made.style.setProperty("--share", `${100 * (share || 0)}%`);
    return made;
  };
  return element(
    "span",
    "cells",
    ...model.measured.columns.map(({ heading, text, weight, most }) => cell(heading, text(at), weight(at) / most)),
    ...model.live.map(({ name, counts, peak }) => cell(`live ${name}`, String(counts[at]), counts[at] / peak)),
  );
}

/** @param {SourceLine} source */
function placeOf({ file, line }) {
  return titled(element("span", "place", `${file.split(/[/\\]/).at(-1)}:${line}`), file);
}

/**
 * @param {HTMLElement} note
 * @param {number[]} items
 * @param {(item: number) => Node} make
 */
function appendFew(note, items, make) {
  items.slice(0, LINKS_IN_ROW).forEach((item, index) => note.append(index ? ", " : "", make(item)));
  if (items.length > LINKS_IN_ROW) note.append(` and ${items.length - LINKS_IN_ROW} more`);
}

/**
 * @param {Model} model
 * @param {number} block
 */
function blockNote(model, block) {
  const [note, number] = [element("span", "note"), model.body.blocks[block].loop];
  if (number !== null && model.loops[number].header === block) {
    note.append(element("span", "tag loop", `loop ${number + 1}, ${counted(model.loops[number].size, "instruction")}`));
  }
  if (model.measured.neverRan(model.body.blocks[block].start)) note.append(element("span", "tag", "never ran"));
  const sources = model.predecessors.get(block) ?? [];
  if (sources.length > 0) note.append("from ");
  appendFew(note, sources, (source) => link(model.place(model.endOf(source) - 1), labelOf(source)));
  return note;
}

/**
 * @param {Model} model
 * @param {number} at
 */
function waitNote(model, at) {
  const [note, wait, retired] = [element("span", "note"), model.waits.get(at), model.retiredAt(at)];
  if (!wait) return note;
  note.append("waits for ");
  appendFew(note, retired, (operation) => addressLink(model, operation));
  if (retired.length === 1) note.append(` ${model.mnemonic(retired[0])}`);
  if (wait.counters.some((it) => it.isForCaller))
    note.append(retired.length > 0 ? " and " : "", "the caller's accesses");
  else if (retired.length === 0) note.append(model.isIdle(at) ? "nothing" : "no access in particular");
  return note;
}
