// The listing: labels, source lines, instructions and findings, with arrows for the branches.

import { Rows, byId, counted, element, link, shape, titled } from "./dom.js";
import { labelOf } from "./model.js";

/** @import { Finding, Model, SourceLine } from "./model.js" */
/** @typedef {{at: number, block?: number, source?: SourceLine, place?: SourceLine, finding?: Finding}} Line */
/** @typedef {{file: string, first: number, last: number}} Registers */

const ROW_HEIGHT = 19;
const [GUTTER, LANE_WIDTH, LANES] = [54, 7, 6];
/** How many links a row has room for. */
const LINKS_IN_ROW = 4;
const TOKEN = /\b(?:[vsa]|ttmp)(?:\d+\b|\[\d+:\d+\])|[A-Za-z_.$][\w.$]*|-?\d[\w.]*|[^]/g;
const NUMBERED = /^([vsa]|ttmp)\[?(\d+)(?::(\d+)\])?$/;
const SPECIAL = /^(vcc|exec|m0|scc|null|flat_scratch|xnack_mask|src_\w+)(_lo|_hi)?$/;

/**
 * @param {string} token
 * @returns {Registers | null}
 */
function registersOf(token) {
  const numbered = NUMBERED.exec(token);
  if (numbered) return { file: numbered[1], first: Number(numbered[2]), last: Number(numbered[3] ?? numbered[2]) };
  const special = SPECIAL.exec(token);
  return special && { file: special[1], first: 0, last: 0 };
}

/**
 * A link to an instruction, which shows its address.
 * @param {Model} model
 * @param {number} at
 */
export function addressLink(model, at) {
  return titled(link(model.place(at), model.address(at)), model.body.text[at]);
}

export class Listing {
  /** @param {(at: number) => void} onPick */
  constructor(onPick) {
    this.rows = new Rows(byId("code"), ROW_HEIGHT);
    /** @type {(first: number, last: number) => void} Told which instructions are in view. */
    this.onView = () => {};
    /** @type {Line[]} */
    this.lines = [];
    this.lineOf = new Uint32Array();
    this.selected = -1;
    /** @type {Set<number>} */
    this.related = new Set();
    /** @type {Registers | null} */
    this.marked = null;
    this.rows.host.addEventListener("click", ({ target }) => {
      if (!(target instanceof HTMLElement) || target.closest("a") || getSelection()?.isCollapsed === false) return;
      const row = target.closest(".line");
      if (!(row instanceof HTMLElement)) return;
      this.marked = target.classList.contains("register") ? registersOf(target.textContent ?? "") : null;
      onPick(Number(row.dataset.at));
    });
  }

  /** @param {Model} model */
  show(model) {
    const { blocks, places, sources } = model.body;
    const sourceAt = new Map(places.map(([at, source]) => [at, sources[source]]));
    /** @type {Line[]} */
    const lines = (this.lines = []);
    this.lineOf = new Uint32Array(model.length);
    for (let at = 0; at < model.length; at++) {
      const [block, source] = [model.blockOf[at], sourceAt.get(at)];
      if (blocks[block]?.start === at) lines.push({ at, block });
      // A source line without its text is not worth a row.
      if (source?.text) lines.push({ at, source });
      this.lineOf[at] = lines.push({ at, place: source?.text ? undefined : source }) - 1;
      for (const finding of model.findings.get(at) ?? []) lines.push({ at, finding });
    }
    this.selected = -1;
    this.related.clear();
    this.marked = null;
    byId("live-names").replaceChildren("live", ...model.live.map(({ name }) => element("span", `live ${name}`, name)));
    this.rows.onDraw = (first, end) => {
      this.rows.sheet.append(this.arrows(model, first, end));
      this.onView(lines[first].at, lines[end - 1].at);
    };
    this.rows.show(lines.length, (index) => this.row(model, lines[index]));
  }

  /**
   * @param {Model} model
   * @param {number} at
   */
  select(model, at) {
    this.selected = at;
    this.related = new Set([
      ...(model.waits.get(at) ?? []).flatMap((wait) => wait.awaited),
      ...(model.waiters.get(at) ?? []),
      ...(model.findings.get(at) ?? []).flatMap((finding) => finding.related),
    ]);
    this.rows.reveal(this.lineOf[at]);
  }

  /**
   * @param {Model} model
   * @param {Line} line
   */
  row(model, { at, block, source, place, finding }) {
    const row = element("div", `line depth${Math.min(model.depthOf(model.blockOf[at]), 3)}`);
    row.dataset.at = String(at);
    if (block !== undefined) {
      row.classList.add("label");
      row.append(element("b", "", `${labelOf(block)}:`), blockNote(model, block));
    } else if (source) {
      row.classList.add("source");
      row.append(placeOf(source), element("span", "note", source.text ?? ""));
    } else if (finding) {
      row.classList.add("finding", finding.severity);
      row.append(titled(element("span", "note", `▲ ${finding.severity}: ${finding.message}`), finding.message));
    } else {
      row.classList.add("instruction");
      row.classList.toggle("selected", at === this.selected);
      row.classList.toggle("related", this.related.has(at));
      const text = titled(element("span", "text", ...this.tokens(model, at)), model.body.text[at]);
      row.append(element("span", "address", model.address(at)), text, waitNote(model, at));
      if (place) row.append(placeOf(place));
      for (const { name, counts, peak } of model.live) {
        const cell = element("span", `live ${name}${counts[at] === peak ? " peak" : ""}`, String(counts[at]));
        cell.style.setProperty("--share", `${(100 * counts[at]) / peak}%`);
        row.append(cell);
      }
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
    return (text.match(TOKEN) ?? []).map((token) => {
      const [registers, marked] = [registersOf(token), this.marked];
      if (!registers) return /^-?\d/.test(token) ? element("span", "number", token) : token;
      const isMarked =
        marked?.file === registers.file && marked.first <= registers.last && registers.first <= marked.last;
      const file = { v: "VGPR", a: "AGPR" }[registers.file] ?? "SGPR";
      return element("span", `register ${file}${isMarked ? " marked" : ""}`, token);
    });
  }

  /**
   * The branches that start or end in these rows, the shortest innermost.
   * @param {Model} model
   * @param {number} first
   * @param {number} end
   */
  arrows(model, first, end) {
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
    return shape("svg", { class: "arrows", width: GUTTER, height: (end - first) * ROW_HEIGHT }, ...paths);
  }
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
  const note = element("span", "note");
  const awaited = [...new Set(model.waits.get(at)?.flatMap((wait) => wait.awaited))];
  if (awaited.length > 0) note.append("waits for ");
  appendFew(note, awaited, (load) => addressLink(model, load));
  if (awaited.length === 1) note.append(` ${model.mnemonic(awaited[0])}`);
  return note;
}
