// Ties the parts together. The address after `#` says what is shown: `all`, `KEY` or `KEY/INSTRUCTION`.

import { Listing } from "./code.js";
import { byId, inputById } from "./dom.js";
import { Graph } from "./graph.js";
import { Model, readData } from "./model.js";
import { Panels } from "./panels.js";
import { Plot } from "./plot.js";
import { Table } from "./table.js";

/** @import { Body, Index } from "./model.js" */

class App {
  /** @param {Index} index */
  constructor(index) {
    this.index = index;
    /** @type {Model | null} */
    this.model = null;
    const pick = (/** @type {number} */ at) => this.pick(at);
    this.table = new Table(index);
    this.listing = new Listing(pick);
    this.plot = new Plot(pick);
    this.graph = new Graph(pick);
    this.panels = new Panels();
    this.listing.onView = (first, last) => {
      this.plot.frame(first, last);
      if (this.model) this.graph.follow(this.model.blockOf[first], this.model.blockOf[last]);
    };
    addEventListener("hashchange", () => this.route());
    addEventListener("keydown", (event) => this.press(event));
    addEventListener("click", ({ target }) => this.leave(target));
    inputById("find").addEventListener("input", () => this.find(0));
  }

  async route() {
    const { entries, file, units } = this.index;
    const place = location.hash;
    const [key, at] = place.slice(1).split("/");
    const entry = key === "" && entries.length === 1 ? entries[0] : entries.find((it) => it.key === key);
    const isNew = entry && entry !== this.model?.entry;
    const body = isNew ? /** @type {Body} */ (await readData(`body-${entry.key}`)) : null;
    if (place !== location.hash) return;
    byId("overview").hidden = Boolean(entry);
    byId("function").hidden = !entry;
    document.title = entry ? `${entry.name} – ${file}` : file;
    if (!entry) this.table.rows.draw();
    if (entry && body) {
      this.model = new Model(entry, body, units);
      byId("matches").textContent = "";
      for (const part of [this.panels, this.plot, this.graph, this.listing]) part.show(this.model);
    }
    if (entry && at) this.select(Number(at));
    document.body.dataset.shown = place;
  }

  /** @param {number} at */
  select(at) {
    if (!this.model || !Number.isInteger(at) || at < 0 || at >= this.model.length) return false;
    this.listing.select(this.model, at);
    this.graph.select(this.model.blockOf[at]);
    this.panels.select(this.model, at);
    return true;
  }

  /**
   * Chooses an instruction without a new step in the history.
   * @param {number} at
   */
  pick(at) {
    if (this.select(at)) history.replaceState(null, "", `#${this.model?.place(at)}`);
  }

  /**
   * Before a link is followed, makes Back return to its row.
   * @param {EventTarget | null} target
   */
  leave(target) {
    const anchor = target instanceof Element ? target.closest("a") : null;
    const row = anchor?.closest(".line");
    if (row instanceof HTMLElement) history.replaceState(null, "", `#${this.model?.place(Number(row.dataset.at))}`);
    if (anchor?.hash === location.hash) this.route();
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const isInCode = !byId("function").hidden;
    const box = inputById(isInCode ? "find" : "filter");
    const { selected } = this.listing;
    if (event.target === box) {
      if (event.key === "Enter" && isInCode) this.find(event.shiftKey ? -1 : 1);
      if (event.key === "Escape") box.blur();
      return;
    }
    // The browser's own search sees only the rows in view.
    if (event.key === "/" || (event.key === "f" && (event.ctrlKey || event.metaKey))) box.select();
    else if (isInCode && event.key === "ArrowDown") this.pick(selected + 1);
    else if (isInCode && event.key === "ArrowUp") this.pick(selected - 1);
    else return;
    event.preventDefault();
  }

  /** @param {number} step 1 for the next match, -1 for the one before, 0 to stay on one. */
  find(step) {
    const [{ model }, wanted] = [this, inputById("find").value.trim()];
    byId("matches").textContent = "";
    if (!model || !wanted) return;
    const digits = /^(?:0x)?([\da-f]+)$/i.exec(wanted)?.[1];
    const offset = digits ? Number(BigInt(`0x${digits}`) - model.start) : -1;
    const found = model.body.text.flatMap((text, at) =>
      text.includes(wanted) || model.offsets[at] === offset ? at : [],
    );
    const { selected } = this.listing;
    const next =
      step < 0
        ? (found.findLastIndex((at) => at < selected) + found.length) % found.length
        : Math.max(
            0,
            found.findIndex((at) => at >= selected + step),
          );
    byId("matches").textContent = found.length > 0 ? `${next + 1} of ${found.length}` : "no match";
    this.pick(found[next]);
  }
}

addEventListener("unhandledrejection", ({ reason }) => {
  byId("failure").textContent = `This page cannot be shown: ${reason}`;
  byId("failure").hidden = false;
});
readData("index").then((index) => new App(/** @type {Index} */ (index)).route());
