// Ties the parts together. The address after `#` says what is shown: `all`, `KEY` or `KEY/INSTRUCTION`.

import { Listing } from "./code.js";
import { clearDetails, showDetails } from "./details.js";
import { byId, inputById } from "./dom.js";
import { findIn } from "./find.js";
import { Graph } from "./graph.js";
import { Model } from "./model.js";
import { shortNames } from "./names.js";
import { Panels } from "./panels.js";
import { setUpPanes, showCode } from "./panes.js";
import { Plot } from "./plot.js";
import { operandOf } from "./registers.js";
import { readBody, readIndex } from "./stored.js";
import { Table } from "./table.js";

/** @import { Index } from "./model.js" */

class App {
  /** @param {Index} index */
  constructor(index) {
    this.index = index;
    /** @type {Model | null} */
    this.model = null;
    this.addressTimer = 0;
    const names = shortNames(index.entries.map(({ name }) => name));
    this.table = new Table(index, names);
    this.listing = new Listing((at, isExtending) => this.pick(at, isExtending));
    this.plot = new Plot((at) => this.pick(at));
    this.graph = new Graph((at) => this.go(at));
    this.panels = new Panels(names);
    this.listing.onView = (first, last) => {
      this.plot.frame(first, last);
      if (this.model) this.graph.follow(this.model.blockOf[first], this.model.blockOf[last]);
    };
    setUpPanes();
    addEventListener("hashchange", () => this.route());
    addEventListener("keydown", (event) => this.press(event));
    addEventListener("click", ({ target }) => this.followLink(target));
    addEventListener("copy", (event) => this.copy(event));
    inputById("find").addEventListener("input", () => this.find(0));
    byId("copy").addEventListener("click", () => {
      getSelection()?.removeAllRanges();
      // Unlike the clipboard's interface, this works however the page is served.
      document.execCommand("copy");
    });
  }

  /** The list that is in view. */
  get rows() {
    return byId("function").hidden ? this.table.rows : this.listing.rows;
  }

  route() {
    showingFailure(() => this.showAddress());
  }

  showAddress() {
    const { entries, file, units } = this.index;
    const [key, at] = location.hash.slice(1).split("/");
    const entry = key === "" && entries.length === 1 ? entries[0] : entries.find((it) => it.key === key);
    clearTimeout(this.addressTimer);
    byId("overview").hidden = Boolean(entry);
    byId("function").hidden = !entry;
    document.title = entry ? `${entry.name} – ${file}` : file;
    showCode();
    if (entry && entry !== this.model?.entry) {
      this.model = new Model(entry, readBody(entry.key), units);
      byId("matches").textContent = "";
      for (const part of [this.panels, this.plot, this.graph, this.listing]) part.show(this.model);
    }
    if (entry && !(at && this.select(Number(at)))) {
      this.listing.selected = this.listing.anchor = this.graph.selected = -1;
      this.listing.related.clear();
      clearDetails();
    }
    if (typeof history.state?.top === "number") this.rows.host.scrollTop = history.state.top;
    this.rows.draw();
    document.body.dataset.shown = location.hash;
  }

  /** @param {number} at */
  select(at, isExtending = false) {
    if (!this.model || !Number.isInteger(at) || at < 0 || at >= this.model.length) return false;
    this.listing.select(this.model, at, isExtending);
    this.graph.select(this.model.blockOf[at]);
    showDetails(this.model, at);
    return true;
  }

  /**
   * Chooses an instruction without a new step in the history.
   * @param {number} at
   */
  pick(at, isExtending = false) {
    if (!this.select(at, isExtending)) return;
    // Browsers refuse to change the address as often as a drag would.
    clearTimeout(this.addressTimer);
    this.addressTimer = window.setTimeout(() => history.replaceState(null, "", `#${this.model?.place(at)}`), 100);
  }

  /**
   * Makes Back return to what is in view now, with this instruction chosen.
   * @param {number} at
   */
  remember(at) {
    const isChosen = at >= 0 && !byId("function").hidden;
    const top = this.rows.host.clientHeight > 0 ? this.rows.host.scrollTop : null;
    clearTimeout(this.addressTimer);
    history.replaceState({ top }, "", isChosen ? `#${this.model?.place(at)}` : location.href);
  }

  /**
   * Goes to an instruction as a link would.
   * @param {number} at
   */
  go(at) {
    this.remember(this.listing.selected);
    if (at === this.listing.selected) history.replaceState(null, "");
    else history.pushState(null, "", `#${this.model?.place(at)}`);
    this.route();
  }

  /** @param {EventTarget | null} target */
  followLink(target) {
    const anchor = target instanceof Element ? target.closest("a") : null;
    if (!anchor) return;
    this.remember(Number(anchor.closest(".line")?.getAttribute("data-at") ?? this.listing.selected));
    if (anchor.hash !== location.hash) return;
    history.replaceState(null, "");
    this.route();
  }

  /**
   * Unless the browser has a selection of its own, copies the chosen instructions, or for the button all if one is chosen.
   * @param {ClipboardEvent} event
   */
  copy(event) {
    const [{ model, listing }, focused] = [this, document.activeElement];
    const [first, last] = listing.stretch;
    const isAll = focused === byId("copy") && first === last;
    const hasOwn = getSelection()?.isCollapsed === false && !(first < last && focused === byId("code"));
    if (!model || byId("function").hidden || focused === byId("find") || hasOwn || (first < 0 && !isAll)) return;
    event.clipboardData?.setData("text/plain", listing.source(model, isAll ? [0, model.length - 1] : [first, last]));
    event.preventDefault();
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const isInCode = !byId("function").hidden;
    const box = inputById(isInCode ? "find" : "filter");
    const [{ selected }, isCommand] = [this.listing, event.ctrlKey || event.metaKey];
    if (event.target === box) {
      if (event.key === "Enter" && isInCode) this.find(event.shiftKey ? -1 : 1);
      if (event.key === "Escape") this.rows.host.focus();
      return;
    }
    // The browser's own search and its own "select all" see only the rows in view.
    if (event.key === "/" || (event.key === "f" && isCommand)) {
      box.focus();
      box.select();
    } else if (isInCode && event.key === "ArrowDown") this.pick(selected + 1, event.shiftKey);
    else if (isInCode && event.key === "ArrowUp") this.pick(selected - 1, event.shiftKey);
    else if (isInCode && event.key === "a" && isCommand) {
      this.listing.anchor = (this.model?.length ?? 0) - 1;
      this.pick(0, true);
    } else return;
    event.preventDefault();
  }

  /** @param {number} step 1 for the next match, -1 for the one before, 0 to stay on one. */
  find(step) {
    const [{ model, listing }, wanted] = [this, inputById("find").value.trim()];
    byId("matches").textContent = "";
    listing.marked = operandOf(wanted.toLowerCase());
    listing.paint();
    if (!model || !wanted) return;
    const { found, home } = findIn(model, wanted);
    const before = found.findLastIndex((at) => at < listing.selected);
    const after = found.findIndex((at) =>
      step === 0 && home !== undefined ? at === home : at >= listing.selected + step,
    );
    const next = step < 0 ? (before + found.length) % found.length : Math.max(0, after);
    byId("matches").textContent = found.length > 0 ? `${next + 1} of ${found.length}` : "no match";
    showCode();
    this.pick(found[next]);
  }
}

/** @param {() => void} show */
function showingFailure(show) {
  try {
    show();
  } catch (reason) {
    byId("failure").textContent = `This page cannot be shown: ${reason}`;
    byId("failure").hidden = false;
  }
}

showingFailure(() => new App(readIndex()).route());
