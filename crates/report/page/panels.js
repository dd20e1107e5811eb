// The figures of a function, its loops, its findings, and what there is to say of the chosen instruction.

import { addressLink } from "./code.js";
import { Rows, byId, counted, element, link, titled } from "./dom.js";
import { labelOf } from "./model.js";
import { FIGURES, UNWANTED } from "./table.js";

/** @import { Model } from "./model.js" */

/** How many instructions are listed for a wait, and how many names for a loop. */
const [MOST_LISTED, COMMONEST] = [200, 12];

export class Panels {
  constructor() {
    this.loops = new Rows(byId("loops"), 84);
    this.findings = new Rows(byId("findings"), 58);
    for (const name of ["loops", "findings"]) byId(`${name}-tab`).addEventListener("click", () => openTab(name));
  }

  /** @param {Model} model */
  show(model) {
    const { entry, loops, body } = model;
    titled(byId("name"), `${entry.name}\n${entry.symbol}`).textContent = entry.name;
    const figures = FIGURES.flatMap(([key, heading, meaning]) => {
      const value = entry.figures[key] ?? null;
      if (value === null || ["peak", "loops", "findings"].includes(key)) return [];
      const number = element("b", value && UNWANTED.has(key) ? "unwanted" : "", value.toLocaleString("en"));
      const limit = key === "occupancy" && entry.limit ? ` (limit: ${entry.limit})` : "";
      return titled(element("span", "", `${heading} `, number, limit), meaning);
    });
    byId("figures").replaceChildren(titled(element("b", "", entry.target), entry.object), ...figures);
    byId("loops-tab").textContent = counted(loops.length, "loop");
    byId("findings-tab").textContent = counted(body.findings.length, "finding");
    byId("findings-tab").classList.toggle("unwanted", body.findings.length > 0);
    for (const name of ["loops", "findings"]) byId(name).hidden = false;
    this.loops.show(loops.length, (number) => loopRow(model, number));
    this.findings.show(body.findings.length, (number) => findingRow(model, number));
    openTab(loops.length === 0 && body.findings.length > 0 ? "findings" : "loops");
    const help = "Click an instruction to see what it waits for, or a register to mark its uses.";
    byId("details").replaceChildren(element("div", "quiet", help));
  }

  /**
   * @param {Model} model
   * @param {number} at
   */
  select(model, at) {
    const details = byId("details");
    const unit = element("span", "quiet", `  ${model.units[model.body.units[at]]}, ${model.body.sizes[at]} bytes`);
    details.replaceChildren(element("div", "", element("b", "", `${model.address(at)}  ${model.body.text[at]}`), unit));
    /** @type {(words: string, others: number[]) => void} */
    const list = (words, others) => {
      for (const other of others.slice(0, MOST_LISTED)) {
        const distance = `  ${counted(Math.abs(at - other), "instruction")} ${other < at ? "above" : "below"}`;
        const text = [addressLink(model, other), `  ${model.body.text[other]}`, element("span", "quiet", distance)];
        details.append(element("div", "", `${words} `, ...text));
      }
      if (others.length > MOST_LISTED) details.append(element("div", "", `and ${others.length - MOST_LISTED} more`));
    };
    for (const { severity, rule, message, related, fix } of model.findings.get(at) ?? []) {
      details.append(element("div", severity, `${severity}: ${message} [${rule}]`));
      list("after", related);
      if (fix.length > 0) details.append(element("div", "", `to mend it, insert: ${fix.join("; ")}`));
    }
    for (const { counter, awaited } of model.waits.get(at) ?? []) {
      list(`${counter} waits for`, awaited);
    }
    list("awaited at", model.waiters.get(at) ?? []);
  }
}

/** @param {string} chosen */
function openTab(chosen) {
  for (const name of ["loops", "findings"]) {
    byId(name).hidden = name !== chosen;
    byId(`${name}-tab`).ariaSelected = String(name === chosen);
  }
}

/**
 * @param {Model} model
 * @param {number} number
 */
function loopRow(model, number) {
  const { header, parent, size, units, names } = model.loops[number];
  const title = link(model.place(model.body.blocks[header].start), `loop ${number + 1} at ${labelOf(header)}`);
  const [bar, legend] = [element("div", "bar"), element("div", "mix")];
  const used = units.map((count, unit) => ({ count, unit })).filter(({ count }) => count > 0);
  for (const { count, unit } of used.sort((one, other) => other.count - one.count)) {
    const share = titled(element("span", `unit${unit}`), `${model.units[unit]}: ${Math.round((100 * count) / size)}%`);
    share.style.flexGrow = String(count);
    bar.append(share);
    legend.append(element("span", `unit${unit}`, `${count} ${model.units[unit]}`), " ");
  }
  const commonest = [...names].sort((one, other) => other[1] - one[1]).slice(0, COMMONEST);
  const lines = commonest.map(([name, count]) => `${count} ${name}`);
  const nesting = parent === null ? "" : `, in loop ${parent + 1}`;
  return element(
    "div",
    "card",
    element("div", "", title, element("span", "quiet", ` ${counted(size, "instruction")}${nesting}`)),
    bar,
    titled(legend, legend.textContent ?? ""),
    titled(element("div", "quiet", lines.join(", ")), lines.join("\n")),
  );
}

/**
 * @param {Model} model
 * @param {number} number
 */
function findingRow(model, number) {
  const { at, severity, rule, message } = model.body.findings[number];
  const where = at < model.length ? addressLink(model, at) : "";
  const heading = element(
    "div",
    "",
    where,
    " ",
    element("b", severity, severity),
    element("span", "quiet", ` ${rule}`),
  );
  return element("div", "card", heading, titled(element("div", "message", message), message));
}
