// The sizes of the panes. Each bar sets the size of the pane after it, and the style sheet keeps that within bounds.

import { byId } from "./dom.js";

/** The pixels that an arrow key moves a bar by. */
const BAR_STEP = 24;

/** @param {HTMLElement} bar */
function makeDraggable(bar) {
  const [pane, isUpright] = [/** @type {HTMLElement} */ (bar.nextElementSibling), bar.ariaOrientation === "vertical"];
  const size = () => (isUpright ? pane.offsetWidth : pane.offsetHeight);
  const place = (/** @type {PointerEvent} */ event) => (isUpright ? event.clientX : event.clientY);
  const resize = (/** @type {number} */ pixels) => {
    pane.style.setProperty("--size", `${Math.max(0, pixels)}px`);
    bar.ariaValueNow = String(size());
  };
  let edge = 0;
  bar.addEventListener("pointerdown", (event) => {
    edge = place(event) + size();
    bar.setPointerCapture(event.pointerId);
  });
  bar.addEventListener("pointermove", (event) => bar.hasPointerCapture(event.pointerId) && resize(edge - place(event)));
  bar.addEventListener("dblclick", () => pane.style.removeProperty("--size"));
  bar.addEventListener("keydown", (event) => {
    const direction = (isUpright ? ["ArrowRight", "ArrowLeft"] : ["ArrowDown", "ArrowUp"]).indexOf(event.key);
    if (direction < 0) return;
    resize(size() + (direction ? BAR_STEP : -BAR_STEP));
    event.preventDefault();
    event.stopPropagation();
  });
}

/** In a narrow window the side panel takes the place of the code. This brings the code back. */
export function showCode() {
  byId("function").classList.remove("aside-only");
}

export function setUpPanes() {
  for (const bar of document.querySelectorAll("[role=separator]")) if (bar instanceof HTMLElement) makeDraggable(bar);
  byId("to-aside").addEventListener("click", () => byId("function").classList.add("aside-only"));
  byId("to-code").addEventListener("click", showCode);
}
