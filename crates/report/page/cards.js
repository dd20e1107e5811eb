// The lists of the side panel: loops, findings by rule, and what a run has measured.

import { addressLink } from "./code.js";
import { cureOf, fact } from "./details.js";
import { counted, element, link, titled } from "./dom.js";
import { brief, percent } from "./measured.js";
import { labelOf } from "./model.js";

/** @import { Finding, Model } from "./model.js" */

/** How many items a list shows at first, and how many instructions a list of the worst has. */
const [FIRST_PAGE, WORST] = [20, 8];
const SEVERITIES = ["error", "warning", "advice"];

/**
 * A list that is made a page at a time, each twice as long as the last.
 * @param {number} count
 * @param {(index: number) => HTMLElement} make
 */
function paged(count, make) {
  const more = element("button", "more");
  const list = element("div", "", more);
  let shown = 0;
  const grow = () => {
    for (const end = Math.min(count, 2 * shown + FIRST_PAGE); shown < end; shown++) more.before(make(shown));
    more.textContent = `Show more of the other ${(count - shown).toLocaleString("en")}`;
    more.hidden = shown === count;
  };
  more.addEventListener("click", grow);
  grow();
  return list;
}

/**
 * Something that opens, and is made only then.
 * @param {(Node | string)[]} summary
 * @param {() => Node[]} make
 */
function folded(summary, make, isOpen = false) {
  const fold = /** @type {HTMLDetailsElement} */ (element("details", "", element("summary", "", ...summary)));
  const fill = () => fold.open && fold.childElementCount === 1 && fold.append(...make());
  fold.open = isOpen;
  fold.addEventListener("toggle", fill);
  fill();
  return fold;
}

/**
 * @param {Model} model
 * @param {number} at
 * @param {string} note
 */
function instructionLine(model, at, note = "") {
  const text = element("code", "", addressLink(model, at), ` ${model.body.text[at]} `);
  return element("div", "item", text, element("span", "quiet", note));
}

/**
 * @param {Model} model
 * @param {number} number
 */
function loopMeasures(model, number) {
  const [{ header, heat, cycles }, { measured }] = [model.loops[number], model];
  const start = model.body.blocks[header].start;
  if (!measured.exists) return [];
  if (measured.neverRan(start)) return [fact("run", "never ran")];
  const hits = measured.data.hits?.[start];
  const each = hits ? `; ${brief(cycles / hits)} cycles a round on hardware` : "";
  const share = `${percent(heat / measured.totalHeat)} of the ${measured.heatName}`;
  return [fact("run", `${counted(measured.runs[start] || (hits ?? 0), "round")}, ${share}${each}`)];
}

/**
 * @param {Model} model
 * @param {number} number
 */
function loopFolds(model, number) {
  const [{ bounds, names, live, unused }, { registers }] = [model.loops[number], model];
  const { units, shared, sharedBy, chain, chainCycles, waits } = bounds;
  const unitLine = (/** @type {typeof units[0]} */ { unit, cycles, most }) =>
    fact(unit, counted(cycles, "cycle"), most > cycles ? `, or ${most.toLocaleString("en")} on all branches` : "");
  const waitLine = (/** @type {number} */ index) => {
    const { at, load, cycles } = waits[index];
    return instructionLine(model, at, `${counted(cycles, "cycle")} after ${model.address(load)}`);
  };
  const commonest = () => [...names].sort((one, other) => other[1] - one[1]);
  return [
    folded(["Lower bounds"], () => [
      ...units.map(unitLine),
      element("div", "", `With many waves, ${counted(shared, "cycle")} of a SIMD for each round (${sharedBy})`),
      folded([`The longest chain: ${counted(chainCycles, "cycle")}`], () => [
        paged(chain.length, (index) => instructionLine(model, chain[index])),
      ]),
      ...(waits.length > 0
        ? [folded(["Work between loads and their waits"], () => [paged(waits.length, waitLine)])]
        : []),
    ]),
    folded(["Registers"], () => [
      fact("live", ...registers.named(registers.setOf(live))),
      titled(fact("unused", ...registers.named(registers.setOf(unused))), "Live, though the loop never uses them"),
    ]),
    folded(["Instructions"], () => commonest().map(([name, count]) => fact(String(count), element("code", "", name)))),
  ];
}

/**
 * @param {Model} model
 * @param {number} number
 */
function loopCard(model, number) {
  const { header, parent, size, units, bounds, free } = model.loops[number];
  const title = link(model.place(model.body.blocks[header].start), `loop ${number + 1} at ${labelOf(header)}`);
  const [bar, legend] = [element("div", "bar"), element("div", "mix")];
  const used = units.map((count, unit) => ({ count, unit })).filter(({ count }) => count > 0);
  for (const { count, unit } of used.sort((one, other) => other.count - one.count)) {
    const share = titled(element("span", `unit${unit}`), `${model.units[unit]}: ${percent(count / size)}`);
    share.style.flexGrow = String(count);
    bar.append(share);
    legend.append(element("span", `unit${unit}`, `${count} ${model.units[unit]}`), " ");
  }
  const nesting = parent === null ? "" : `, in loop ${parent + 1}`;
  const matrix =
    bounds.matrixShare === null ? "" : `; at most ${percent(bounds.matrixShare)} of the matrix unit's peak`;
  return element(
    "div",
    "card",
    element("div", "", title, element("span", "quiet", ` ${counted(size, "instruction")}${nesting}`)),
    bar,
    legend,
    fact("bound", bounds.headline + matrix),
    ...loopMeasures(model, number),
    fact("free", ...model.registers.named(model.registers.setOf(free))),
    element("div", "folds", ...loopFolds(model, number)),
  );
}

/** @param {Model} model */
export function loopCards(model) {
  return [paged(model.loops.length, (number) => loopCard(model, number))];
}

/**
 * A group for each rule, the gravest and then the commonest first.
 * @param {Model} model
 */
export function findingCards(model) {
  /** @type {Map<string, Finding[]>} */
  const byRule = new Map();
  for (const finding of model.body.findings) {
    const key = `${finding.severity} ${finding.rule}`;
    if (!byRule.has(key)) byRule.set(key, []);
    byRule.get(key)?.push(finding);
  }
  const gravity = (/** @type {Finding[]} */ [{ severity }]) => SEVERITIES.indexOf(severity);
  const groups = [...byRule.values()].sort((one, other) => gravity(one) - gravity(other) || other.length - one.length);
  const card = (/** @type {Finding} */ finding) => {
    const where = finding.at < model.length ? addressLink(model, finding.at) : "";
    return element("div", "card", element("div", "", where, ` ${finding.message}`), ...cureOf(finding));
  };
  return groups.map((all) => {
    const [{ severity, rule }] = all;
    const summary = [element("b", severity, rule), element("span", "quiet", ` ${counted(all.length, severity)}`)];
    const isOpen = groups.length === 1 || model.body.findings.length <= WORST;
    return folded(summary, () => [paged(all.length, (index) => card(all[index]))], isOpen);
  });
}

/**
 * The worst instructions by each measure, and the code that never ran.
 * @param {Model} model
 */
export function measuredCards(model) {
  const { columns, ran } = model.measured;
  const ranked = columns.filter(({ worst }) => worst);
  const lists = ranked.map(({ worst = "", weight, tell }, index) => {
    const list = () => {
      const costly = ran
        .flatMap((_, at) => (weight(at) > 0 ? at : []))
        .sort((one, other) => weight(other) - weight(one));
      return costly.slice(0, WORST).map((at) => instructionLine(model, at, tell(at)));
    };
    return folded([element("b", "", worst)], list, index === 0);
  });
  const starts = ran.flatMap((has, at) => (!has && (at === 0 || ran[at - 1]) ? at : []));
  const stretch = (/** @type {number} */ index) => {
    const end = ran.indexOf(true, starts[index]);
    return instructionLine(model, starts[index], counted((end < 0 ? ran.length : end) - starts[index], "instruction"));
  };
  const total = ` ${ran.filter((has) => !has).length.toLocaleString("en")} of ${counted(ran.length, "instruction")}`;
  const summary = [element("b", "", "Never ran"), element("span", "quiet", total)];
  return [...lists, folded(summary, () => [paged(starts.length, stretch)], lists.length === 0)];
}
