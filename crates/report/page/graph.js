// Draws the part of the control-flow graph that is in view. Dragging and the wheel move it.

import { byId, counted, shape } from "./dom.js";
import { layOut } from "./layout.js";
import { labelOf } from "./model.js";

/** @import { Model } from "./model.js" */
/** @import { Box, Layout } from "./layout.js" */

const [LEAST_SCALE, READABLE_SCALE, MOST_SCALE] = [0.06, 0.8, 2.5];
const MARGIN = 14;

export class Graph {
  /** @param {(at: number) => void} onPick */
  constructor(onPick) {
    this.host = byId("graph");
    /** @type {{model: Model, layout: Layout} | null} */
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
    this.host.addEventListener("pointerup", ({ target }) => {
      const at = target instanceof Element && dragged < 4 ? target.closest("[data-at]")?.getAttribute("data-at") : null;
      if (at) onPick(Number(at));
    });
    const roll = (/** @type {WheelEvent} */ event) => {
      event.preventDefault();
      if (event.ctrlKey || event.metaKey) this.zoom(Math.exp(-event.deltaY / 300));
      else this.move(event.deltaX, event.deltaY);
    };
    this.host.addEventListener("wheel", roll, { passive: false });
    byId("zoom-in").addEventListener("click", () => this.zoom(1.4));
    byId("zoom-out").addEventListener("click", () => this.zoom(1 / 1.4));
    byId("zoom-fit").addEventListener("click", () => this.fit(LEAST_SCALE));
    new ResizeObserver(() => this.draw()).observe(this.host);
  }

  /** @param {Model} model */
  show(model) {
    this.shown = { model, layout: layOut(model.body.blocks, model.loops, model.predecessors) };
    this.selected = -1;
    this.centre = { x: 0, y: -Infinity };
    this.fit(READABLE_SCALE);
  }

  /** @param {number} least */
  fit(least) {
    if (!this.shown) return;
    const { left, right, top, bottom } = this.shown.layout.bounds;
    const [width, height] = [this.host.clientWidth - 2 * MARGIN, this.host.clientHeight - 2 * MARGIN];
    this.scale = Math.max(least, Math.min(1.1, width / (right - left), height / (bottom - top)));
    this.draw();
  }

  /** @param {number} factor */
  zoom(factor) {
    this.scale = Math.max(LEAST_SCALE, Math.min(MOST_SCALE, this.scale * factor));
    this.draw();
  }

  /**
   * @param {number} x
   * @param {number} y
   */
  move(x, y) {
    this.centre = { x: this.centre.x + x / this.scale, y: this.centre.y + y / this.scale };
    this.draw();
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
    const [across, down] = [this.host.clientWidth, this.host.clientHeight].map((size) => size / this.scale / 2);
    const { x, y } = this.centre;
    return { left: x - across, right: x + across, top: y - down, bottom: y + down };
  }

  draw() {
    if (!this.shown || this.host.clientWidth === 0) return;
    const { model, layout } = this.shown;
    /** @type {(centre: number, low: number, high: number, pixels: number) => number} */
    const confine = (centre, low, high, pixels) => {
      const half = Math.min((pixels / 2 - MARGIN) / this.scale, (high - low) / 2);
      return Math.max(low + half, Math.min(high - half, centre));
    };
    this.centre = {
      x: confine(this.centre.x, layout.bounds.left, layout.bounds.right, this.host.clientWidth),
      y: confine(this.centre.y, layout.bounds.top, layout.bounds.bottom, this.host.clientHeight),
    };
    const view = this.view();
    const isSeen = (/** @type {Box} */ box) =>
      box.left < view.right && view.left < box.right && box.top < view.bottom && view.top < box.bottom;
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
    this.host.setAttribute("viewBox", `${view.left} ${view.top} ${view.right - view.left} ${view.bottom - view.top}`);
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
    const node = shape("g", { class: `node${state}`, "data-at": start }, rectangle(box));
    if (this.scale < 0.3) return node;
    const { units, hasFindings } = model.blockMix(block);
    node.append(
      shape("title", {}, `${labelOf(block)} at ${model.address(start)}: ${counted(end - start, "instruction")}`),
      shape("text", { x: box.left + 7, y: box.top + 16 }, labelOf(block)),
      shape("text", { x: box.right - 7, y: box.top + 16, class: "size" }, String(end - start)),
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

/** @param {Box} box */
function rectangle({ left, right, top, bottom }) {
  return shape("rect", { class: "box", x: left, y: top, width: right - left, height: bottom - top, rx: 5 });
}
