// Elements are made here and nowhere from markup, so text from the file stays text.

/**
 * @param {string} tag
 * @param {string} classes
 * @param {...(Node | string)} children
 */
export function element(tag, classes, ...children) {
  const made = document.createElement(tag);
  if (classes) made.className = classes;
  made.append(...children);
  return made;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...(Node | string)} children
 */
export function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}

/**
 * @param {string} place What follows the `#`.
 * @param {...(Node | string)} children
 */
export function link(place, ...children) {
  const made = element("a", "", ...children);
  made.setAttribute("href", `#${place}`);
  return made;
}

/**
 * @param {HTMLElement} target
 * @param {string} title
 */
export function titled(target, title) {
  target.title = title;
  return target;
}

/** @param {string} id */
export function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no part "${id}": is the file cut short?`);
  return found;
}

/** @param {string} id */
export function inputById(id) {
  return /** @type {HTMLInputElement} */ (byId(id));
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** Browsers cap an element's height. A longer list scrolls faster than its scroll bar. */
const TALLEST = 8e6;

/** A list of rows of one height, of which only those in view exist. */
export class Rows {
  /**
   * @param {HTMLElement} host
   * @param {number} height Of a row, in pixels.
   */
  constructor(host, height) {
    this.host = host;
    this.height = height;
    this.count = 0;
    /** @type {(index: number) => HTMLElement} */
    this.make = () => element("div", "");
    /** @type {(first: number, end: number) => void} */
    this.onDraw = () => {};
    this.sheet = element("div", "sheet");
    this.spacer = element("div", "spacer", this.sheet);
    host.style.setProperty("--row", `${height}px`);
    host.classList.add("rows");
    host.append(this.spacer);
    host.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => this.draw()).observe(host);
  }

  /**
   * @param {number} count
   * @param {(index: number) => HTMLElement} make
   */
  show(count, make) {
    this.count = count;
    this.make = make;
    this.sheet.replaceChildren();
    this.spacer.style.height = `${Math.min(count * this.height, TALLEST)}px`;
    this.host.scrollTop = 0;
    this.draw();
  }

  /** Pixels of the list for each pixel scrolled. */
  get speed() {
    const [whole, seen] = [this.count * this.height, this.host.clientHeight];
    return whole > TALLEST ? (whole - seen) / (TALLEST - seen) : 1;
  }

  draw() {
    const top = this.host.scrollTop * this.speed;
    const first = Math.min(this.count, Math.max(0, Math.floor(top / this.height)));
    const end = Math.min(this.count, Math.ceil((top + this.host.clientHeight) / this.height));
    this.sheet.style.top = `${this.host.scrollTop - top + first * this.height}px`;
    this.sheet.replaceChildren(...Array.from({ length: end - first }, (_, row) => this.make(first + row)));
    if (end > first) this.onDraw(first, end);
  }

  /**
   * Scrolls to a row unless it is in view.
   * @param {number} index
   */
  reveal(index) {
    const [top, seen] = [index * this.height, this.host.clientHeight];
    const within = top - this.host.scrollTop * this.speed;
    if (within < 0 || within + this.height > seen) this.host.scrollTop = (top - seen / 3) / this.speed;
    this.draw();
  }
}
