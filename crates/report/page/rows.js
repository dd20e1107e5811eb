// A list of rows of one height, of which only those near the view exist.

import { element } from "./dom.js";

/** Browsers cap an element's height. A longer list scrolls faster than its scroll bar. */
const TALLEST = 8e6;
/** So many rows exist beyond each edge, which gives Tab somewhere to go. */
const SPARE_ROWS = 3;

export class Rows {
  /**
   * @param {HTMLElement} host
   * @param {number} height Of a row, in pixels.
   */
  constructor(host, height) {
    this.host = host;
    this.height = height;
    this.count = 0;
    /** The rows that exist. */
    this.first = this.end = 0;
    /** @type {(index: number) => HTMLElement} */
    this.make = () => element("div", "");
    /** @type {(first: number, end: number) => void} Told which rows are in view. */
    this.onDraw = () => {};
    this.sheet = element("div", "sheet");
    this.spacer = element("div", "spacer", this.sheet);
    host.style.setProperty("--row", `${height}px`);
    host.classList.add("rows");
    host.append(this.spacer);
    host.addEventListener("scroll", () => this.draw());
    host.addEventListener("keydown", ({ key }) => key === "Tab" && this.draw());
    new ResizeObserver(() => this.draw()).observe(host);
  }

  /**
   * @param {number} count
   * @param {(index: number) => HTMLElement} make
   */
  show(count, make) {
    this.count = count;
    this.make = make;
    this.first = this.end = 0;
    this.sheet.replaceChildren();
    this.spacer.style.height = `${Math.min(count * this.height, TALLEST)}px`;
    this.host.scrollTo(0, 0);
    this.draw();
  }

  /** Pixels of the list for each pixel scrolled. */
  get speed() {
    const [whole, seen] = [this.count * this.height, this.host.clientHeight];
    return whole > TALLEST ? (whole - seen) / (TALLEST - seen) : 1;
  }

  /**
   * The row at a height in the window, or the nearest.
   * @param {number} y
   */
  rowAt(y) {
    const within = y - this.host.getBoundingClientRect().top + this.host.scrollTop * this.speed;
    return Math.max(0, Math.min(this.count - 1, Math.floor(within / this.height)));
  }

  /** Rows that stay are left alone, so that they keep the focus and the selection. */
  draw() {
    const top = this.host.scrollTop * this.speed;
    const within = (/** @type {number} */ row) => Math.min(this.count, Math.max(0, row));
    const seen = [Math.floor(top / this.height), Math.ceil((top + this.host.clientHeight) / this.height)].map(within);
    const [first, end] = [within(seen[0] - SPARE_ROWS), within(seen[1] + SPARE_ROWS)];
    for (; this.first < Math.min(first, this.end); this.first++) this.sheet.firstElementChild?.remove();
    for (; this.end > Math.max(end, this.first); this.end--) this.sheet.lastElementChild?.remove();
    if (this.first === this.end) this.first = this.end = first;
    while (this.first > first) this.sheet.prepend(this.make(--this.first));
    while (this.end < end) this.sheet.append(this.make(this.end++));
    this.sheet.style.top = `${this.host.scrollTop - top + first * this.height}px`;
    if (seen[1] > seen[0]) this.onDraw(seen[0], seen[1]);
  }

  /**
   * Scrolls to a row unless it is in view: just far enough if it is close, and else so that what leads to it shows.
   * @param {number} index
   */
  reveal(index) {
    const [top, seen] = [index * this.height, this.host.clientHeight];
    const within = top - this.host.scrollTop * this.speed;
    const beyond = within < 0 ? within : Math.max(0, within + this.height - seen);
    if (Math.abs(beyond) > SPARE_ROWS * this.height) this.host.scrollTop = (top - seen / 3) / this.speed;
    else if (beyond !== 0) this.host.scrollTop += beyond / this.speed;
    this.draw();
  }
}
