// Draws the part of the control-flow graph that is in view. Dragging and the wheel move it.

import { byId, counted, shape } from "./dom.js";
import { layOut } from "./layout.js";
import { brief, percent } from "./measured.js";
import { labelOf } from "./model.js";

/** @import { Model } from "./model.js" */
/** @import { Box, Layout } from "./layout.js" */

const [READABLE_SCALE, MOST_SCALE] = [0.8, 2.5];
/** Below this scale the graph is an outline without text. That is squeezed only downwards, so that it stays visible. */
const OUTLINE_SCALE = 0.3;
/** The shades of a block's heat. */
const SHADES = 5;
const MARGIN = 14;

export class Graph {
  /** @param {(at: number) => void} onPick */
  constructor(onPick) {
    this.host = byId("graph");
    /** @type {{model: Model, layout: Layout, shades: string[], outline?: SVGElement} | null} */
    this.shown = null;
    /** The point of the layout that is in the middle of the view. */
    this.centre = { x: 0, y: 0 };
    this.scale = 1;
    this.selected = -1;
    /** The first and last block that the listing shows. */
    this.listed = [0, -1];

    let dragged = 0;
    this.host.addEventListener("pointerdown", () => (dragged = 0));
    this.host.addEventListener("pointermove", (event) => {
      if (event.buttons !== 1) return;
      dragged += Math.abs(event.movementX) + Math.abs(event.movementY);
      if (dragged < 4) return;
      this.host.setPointerCapture(event.pointerId);
      this.move(-event.movementX, -event.movementY);
    });
    this.host.addEventListener("pointerup", ({ target, clientX, clientY }) => {
      if (!(target instanceof Element) || dragged >= 4) return;
      const at =
        this.scale < OUTLINE_SCALE
          ? this.nearest(clientX, clientY)
          : target.closest("[data-at]")?.getAttribute("data-at");
      if (at !== undefined && at !== null) onPick(Number(at));
    });
    const roll = (/** @type {WheelEvent} */ event) => {
      event.preventDefault();
      if (event.ctrlKey || event.metaKey) this.zoom(Math.exp(-event.deltaY / 300));
      else this.move(event.deltaX, event.deltaY);
    };
    this.host.addEventListener("wheel", roll, { passive: false });
    byId("zoom-in").addEventListener("click", () => this.zoom(1.4));
    byId("zoom-out").addEventListener("click", () => this.zoom(1 / 1.4));
    byId("zoom-fit").addEventListener("click", () => this.fit(0));
    new ResizeObserver(() => this.draw()).observe(this.host);
  }

  /** @param {Model} model */
  show(model) {
    this.shown = { model, layout: layOut(model.body.blocks, model.loops, model.predecessors), shades: shadesOf(model) };
    this.selected = -1;
    this.centre = { x: 0, y: -Infinity };
    this.fit(READABLE_SCALE);
  }

  /** The scales at which the whole graph fits across and down. */
  fitting() {
    const { left, right, top, bottom } = this.shown?.layout.bounds ?? { left: 0, right: 1, top: 0, bottom: 1 };
    const [width, height] = [this.host.clientWidth, this.host.clientHeight].map((size) =>
      Math.max(1, size - 2 * MARGIN),
    );
    return [width / (right - left), height / (bottom - top)];
  }

  get scaleAcross() {
    return this.scale < OUTLINE_SCALE
      ? Math.max(this.scale, Math.min(2 * OUTLINE_SCALE, this.fitting()[0]))
      : this.scale;
  }

  /** @param {number} least */
  fit(least) {
    this.scale = Math.max(least, Math.min(1.1, ...this.fitting()));
    this.draw();
  }

  /**
   * The chosen block stays in view if it is.
   * @param {number} factor
   */
  zoom(factor) {
    const [node, view] = [this.shown?.layout.nodes[this.selected], this.view()];
    // An outline may be a hundred times too small to read, so it takes larger steps.
    const scale = this.scale * (this.scale * Math.min(1, factor) < OUTLINE_SCALE / 2 ? factor ** 2 : factor);
    this.scale = Math.max(Math.min(OUTLINE_SCALE, ...this.fitting()), Math.min(MOST_SCALE, scale));
    if (node && meet(node, view)) this.reveal(this.selected);
    else this.draw();
  }

  /**
   * @param {number} x
   * @param {number} y
   */
  move(x, y) {
    this.centre = { x: this.centre.x + x / this.scaleAcross, y: this.centre.y + y / this.scale };
    this.draw();
  }

  /**
   * The first instruction of the block that is nearest to a point of the window.
   * @param {number} x
   * @param {number} y
   */
  nearest(x, y) {
    const [frame, view, across] = [this.host.getBoundingClientRect(), this.view(), this.scaleAcross];
    const distances = (this.shown?.layout.nodes ?? []).map(({ left, right, top, bottom }) =>
      Math.hypot(
        ((left + right) / 2 - view.left) * across + frame.left - x,
        ((top + bottom) / 2 - view.top) * this.scale + frame.top - y,
      ),
    );
    const least = distances.reduce((one, other) => Math.min(one, other), Infinity);
    return this.shown?.model.body.blocks[distances.indexOf(least)]?.start;
  }

  /**
   * Shows a block, unless it is in view.
   * @param {number} block
   */
  reveal(block) {
    const [node, view] = [this.shown?.layout.nodes[block], this.view()];
    if (node && (node.left < view.left || node.right > view.right)) this.centre.x = (node.left + node.right) / 2;
    if (node && (node.top < view.top || node.bottom > view.bottom)) this.centre.y = (node.top + node.bottom) / 2;
    this.draw();
  }

  /** @param {number} block */
  select(block) {
    this.selected = block;
    this.reveal(block);
  }

  /**
   * Keeps up with the listing.
   * @param {number} first
   * @param {number} last
   */
  follow(first, last) {
    if (first === this.listed[0] && last === this.listed[1]) return;
    this.listed = [first, last];
    this.reveal(first <= this.selected && this.selected <= last ? this.selected : (first + last) >> 1);
  }

  /** @returns {Box} */
  view() {
    const [across, down] = [this.host.clientWidth / this.scaleAcross / 2, this.host.clientHeight / this.scale / 2];
    const { x, y } = this.centre;
    return { left: x - across, right: x + across, top: y - down, bottom: y + down };
  }

  draw() {
    if (!this.shown || this.host.clientWidth === 0) return;
    const { model, layout, shades } = this.shown;
    /** @type {(centre: number, low: number, high: number, pixels: number, scale: number) => number} */
    const confine = (centre, low, high, pixels, scale) => {
      const half = Math.min((pixels / 2 - MARGIN) / scale, (high - low) / 2);
      return Math.max(low + half, Math.min(high - half, centre));
    };
    this.centre = {
      x: confine(this.centre.x, layout.bounds.left, layout.bounds.right, this.host.clientWidth, this.scaleAcross),
      y: confine(this.centre.y, layout.bounds.top, layout.bounds.bottom, this.host.clientHeight, this.scale),
    };
    const view = this.view();
    this.host.setAttribute("viewBox", `${view.left} ${view.top} ${view.right - view.left} ${view.bottom - view.top}`);
    if (this.scale < OUTLINE_SCALE) {
      const chosen = layout.nodes[this.selected];
      const marker = shape("path", { class: "marker", d: chosen ? boxPath(chosen) : "" });
      this.host.replaceChildren((this.shown.outline ??= outlineOf(layout, shades)), marker);
      return;
    }
    const isSeen = (/** @type {Box} */ box) => meet(box, view);
    const drawing = document.createDocumentFragment();
    layout.frames.forEach((box, number) => {
      if (!isSeen(box)) return;
      const title = shape("text", { x: box.left + 6, y: box.top + 13 }, `loop ${number + 1}`);
      const at = model.body.blocks[model.loops[number].header].start;
      drawing.append(shape("g", { class: "frame", "data-at": at }, rectangle(box), title));
    });
    for (const { from, to, isBack, points } of layout.edges.filter(isSeen)) {
      const chosen = from === this.selected || to === this.selected ? " chosen" : "";
      const d = `M${points.join("L")}m-3,-5l3,5l3,-5`;
      drawing.append(shape("path", { class: `edge${isBack ? " back" : ""}${chosen}`, d }));
    }
    layout.nodes.forEach((box, block) => isSeen(box) && drawing.append(this.node(model, box, block)));
    this.host.replaceChildren(drawing);
  }

  /**
   * @param {Model} model
   * @param {Box} box
   * @param {number} block
   */
  node(model, box, block) {
    const [start, end] = [model.body.blocks[block].start, model.endOf(block)];
    const isListed = this.listed[0] <= block && block <= this.listed[1];
    const state = block === this.selected ? " selected" : isListed ? " listed" : "";
    const node = shape("g", { class: `node${state} ${this.shown?.shades[block]}`, "data-at": start }, rectangle(box));
    const [{ units, hasFindings }, { measured }] = [model.blockMix(block), model];
    const share = `${percent(measured.sum(start, end) / measured.totalHeat)} of the ${measured.heatName}`;
    const run = measured.neverRan(start)
      ? ", never ran"
      : measured.exists
        ? `, ${counted(measured.runs[start], "run")}, ${share}`
        : "";
    const figure = measured.exists ? `${brief(measured.runs[start])}×` : String(end - start);
    node.append(
      shape("title", {}, `${labelOf(block)} at ${model.address(start)}: ${counted(end - start, "instruction")}${run}`),
      shape("text", { x: box.left + 7, y: box.top + 16 }, labelOf(block)),
      shape("text", { x: box.right - 7, y: box.top + 16, class: "size" }, figure),
    );
    if (hasFindings) node.append(shape("text", { x: box.right - 5, y: box.top + 3, class: "alarm" }, "▲"));
    let x = box.left + 7;
    units.forEach((count, unit) => {
      const width = ((box.right - box.left - 14) * count) / (end - start);
      if (count > 0) node.append(shape("rect", { class: `share unit${unit}`, x, y: box.top + 22, width, height: 4 }));
      x += width;
    });
    return node;
  }
}

/**
 * For each block, the class that shows what was measured in it.
 * @param {Model} model
 */
function shadesOf(model) {
  const { measured, body } = model;
  const heats = body.blocks.map(({ start }, block) => measured.sum(start, model.endOf(block)));
  const hottest = heats.reduce((one, other) => Math.max(one, other), 1);
  const shade = (/** @type {number} */ block) => `heat${Math.round(SHADES * Math.sqrt(heats[block] / hottest))}`;
  return body.blocks.map(({ start }, block) => (measured.neverRan(start) ? "never" : shade(block)));
}

/**
 * The whole graph in a few paths, however many blocks it has.
 * @param {Layout} layout
 * @param {string[]} shades
 */
function outlineOf({ nodes, frames, edges }, shades) {
  /** @type {(classes: string, pieces: string[]) => SVGElement} */
  const path = (classes, pieces) => shape("path", { class: classes, d: pieces.join("") });
  const lines = (/** @type {boolean} */ back) =>
    edges.filter(({ isBack }) => isBack === back).map(({ points }) => `M${points.join("L")}`);
  // The hottest are drawn last.
  const order = [...new Set(shades)].sort(
    (one, other) => Number(other === "never") - Number(one === "never") || one.localeCompare(other),
  );
  const blocks = order.map((shade) =>
    path(`blocks ${shade}`, nodes.filter((_, it) => shades[it] === shade).map(boxPath)),
  );
  const parts = [path("frames", frames.map(boxPath)), path("edge", lines(false)), path("edge back", lines(true))];
  return shape("g", { class: "outline" }, ...parts, ...blocks);
}

/**
 * @param {Box} one
 * @param {Box} other
 */
function meet(one, other) {
  return one.left < other.right && other.left < one.right && one.top < other.bottom && other.top < one.bottom;
}

/** @param {Box} box */
function boxPath({ left, right, top, bottom }) {
  return `M${left},${top}H${right}V${bottom}H${left}z`;
}

/** @param {Box} box */
function rectangle({ left, right, top, bottom }) {
  return shape("rect", { class: "box", x: left, y: top, width: right - left, height: bottom - top, rx: 5 });
}
