// The heading of a function with its figures, and the tabs of the side panel.

import { findingCards, loopCards, measuredCards } from "./cards.js";
import { byId, counted, element, titled } from "./dom.js";
import { nameNodes } from "./names.js";
import { FIGURES, UNWANTED } from "./table.js";

/** @import { Model } from "./model.js" */
/** @import { NamePart } from "./names.js" */

const TABS = ["loops", "findings", "measured"];

export class Panels {
  /** @param {Map<string, NamePart[]>} names */
  constructor(names) {
    this.names = names;
    for (const name of TABS) byId(`${name}-tab`).addEventListener("click", () => openTab(name));
    byId("name").addEventListener("click", () => (byId("whole-name").hidden = !byId("whole-name").hidden));
  }

  /** @param {Model} model */
  show(model) {
    const { entry, loops, body, measured } = model;
    const whole = [...new Set([entry.name, entry.symbol])].join("\n");
    titled(byId("name"), whole).replaceChildren(...nameNodes(this.names.get(entry.name) ?? []));
    Object.assign(byId("whole-name"), { textContent: whole, hidden: true });
    const figures = FIGURES.flatMap(([key, heading, meaning]) => {
      const value = entry.figures[key] ?? null;
      if (value === null || ["loops", "findings"].includes(key)) return [];
      const number = element("b", value && UNWANTED.has(key) ? "unwanted" : "", value.toLocaleString("en"));
      const limit = key === "occupancy" && entry.limit ? ` (limit: ${entry.limit})` : "";
      return titled(element("span", "", `${heading} `, number, limit), meaning);
    });
    byId("figures").replaceChildren(titled(element("b", "", entry.target), entry.object), ...figures);
    byId("loops-tab").textContent = counted(loops.length, "loop");
    byId("findings-tab").textContent = counted(body.findings.length, "finding");
    byId("findings-tab").classList.toggle("unwanted", body.findings.length > 0);
    byId("measured-tab").hidden = !measured.exists;
    byId("loops").replaceChildren(...loopCards(model));
    byId("findings").replaceChildren(...findingCards(model));
    byId("measured").replaceChildren(...(measured.exists ? measuredCards(model) : []));
    openTab(measured.exists ? "measured" : loops.length === 0 && body.findings.length > 0 ? "findings" : "loops");
  }
}

/** @param {string} chosen */
function openTab(chosen) {
  for (const name of TABS) {
    byId(name).hidden = name !== chosen;
    byId(`${name}-tab`).ariaSelected = String(name === chosen);
  }
  byId("lists").scrollTop = 0;
}
