// Live registers along the whole function, which is also the map for moving in it.

import { byId, element, link } from "./dom.js";

/** @import { Model } from "./model.js" */

/** The room above the highest point, for the mark of a peak. */
const HEADROOM = 18;

export class Plot {
  /** @param {(at: number) => void} onPick */
  constructor(onPick) {
    this.host = byId("plot");
    this.canvas = /** @type {HTMLCanvasElement} */ (this.host.firstElementChild);
    /** @type {Model | null} */
    this.model = null;
    const point = (/** @type {PointerEvent} */ event) => {
      if (!this.model?.length) return;
      const { left, width } = this.host.getBoundingClientRect();
      const share = (event.clientX - left) / width;
      const at = Math.max(0, Math.min(this.model.length - 1, Math.floor(share * this.model.length)));
      const counts = this.model.live.map(({ name, counts }) => `${counts[at]} ${name}`);
      this.host.title = `${this.model.address(at)}: ${counts.join(", ")}`;
      if (event.buttons === 1) onPick(at);
    };
    this.host.addEventListener("pointerdown", point);
    this.host.addEventListener("pointermove", point);
    new ResizeObserver(() => this.draw()).observe(this.host);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.draw());
  }

  /** @param {Model} model */
  show(model) {
    this.model = model;
    const peaks = model.live.map(({ name, peak, peakAt }) =>
      element("span", name, `● ${name} `, link(model.place(peakAt), `peak ${peak} at ${model.address(peakAt)}`)),
    );
    const heat = model.measured.exists ? [element("span", "heat", `▮ ${model.measured.heatName}`)] : [];
    byId("legend").replaceChildren(element("b", "", "Live registers"), ...peaks, ...heat);
    this.draw();
  }

  /**
   * Marks the instructions that the listing shows.
   * @param {number} first
   * @param {number} last
   */
  frame(first, last) {
    const [{ style }, length] = [byId("window"), this.model?.length ?? 1];
    style.left = `${(100 * first) / length}%`;
    style.width = `${(100 * (last + 1 - first)) / length}%`;
  }

  draw() {
    const [{ model, canvas }, { clientWidth: width, clientHeight: height }] = [this, this.host];
    const pen = canvas.getContext("2d");
    if (!model || !pen || width === 0) return;
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    pen.scale(devicePixelRatio, devicePixelRatio);
    const style = getComputedStyle(canvas);
    const colour = (/** @type {string} */ name) => style.getPropertyValue(`--${name}`);
    const most = Math.max(1, ...model.live.map(({ peak }) => peak));
    const x = (/** @type {number} */ at) => (at * width) / model.length;
    const y = (/** @type {number} */ count) => height - 1 - (count * (height - HEADROOM)) / most;

    pen.fillStyle = colour("loop");
    model.body.blocks.forEach(({ start }, block) => {
      pen.globalAlpha = 0.1 * Math.min(model.depthOf(block), 4);
      pen.fillRect(x(start), 0, x(model.endOf(block) - start), height);
    });
    // A step shows the highest value under it, so that no peak is lost between pixels.
    const steps = Math.min(model.length, width);
    const edgesOf = (/** @type {number} */ step) =>
      [step, step + 1].map((it) => Math.floor((it * model.length) / steps));
    const { heat } = model.measured;
    const hottest = heat.reduce((one, other) => Math.max(one, other), 0);
    [pen.fillStyle, pen.globalAlpha] = [colour("heat"), 0.45];
    for (let step = 0; step < steps && hottest > 0; step++) {
      const [from, to] = edgesOf(step);
      const value = heat.slice(from, to).reduce((one, other) => Math.max(one, other), 0);
      if (value > 0) pen.fillRect(x(from), height, x(to - from), -1 - (value * (height - HEADROOM)) / hottest);
    }
    for (const { name, counts } of model.live.toReversed()) {
      const line = new Path2D();
      line.moveTo(0, height);
      for (let step = 0; step < steps; step++) {
        const [from, to] = edgesOf(step);
        const top = y(counts.subarray(from, to).reduce((one, other) => Math.max(one, other), 0));
        line.lineTo(x(from), top);
        line.lineTo(x(to), top);
      }
      line.lineTo(width, height);
      pen.fillStyle = pen.strokeStyle = colour(name);
      pen.globalAlpha = 0.12;
      pen.fill(line);
      pen.globalAlpha = 1;
      pen.lineWidth = 1.4;
      pen.stroke(line);
    }
    pen.font = `600 11px ${style.fontFamily}`;
    pen.strokeStyle = colour("paper");
    pen.lineWidth = 3;
    for (const { name, peak, peakAt } of model.live.toReversed()) {
      const [left, top] = [x(peakAt + 0.5), y(peak)];
      pen.fillStyle = colour(name);
      pen.beginPath();
      pen.arc(left, top, 3.5, 0, 2 * Math.PI);
      pen.fill();
      pen.textAlign = left > width - 70 ? "right" : "left";
      pen.strokeText(`  ${peak} ${name}  `, left, top - 4);
      pen.fillText(`  ${peak} ${name}  `, left, top - 4);
    }
    pen.globalAlpha = 1;
    for (const { at, severity } of model.body.findings) {
      pen.fillStyle = colour(severity === "error" ? "error" : "warning");
      pen.fill(new Path2D(`M${x(at + 0.5)},${height - 9}l5,9h-10z`));
    }
  }
}
