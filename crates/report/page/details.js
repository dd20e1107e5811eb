// The pane below the code: all that there is to say of the chosen instruction.

import { addressLink } from "./code.js";
import { byId, counted, element, link } from "./dom.js";

/** @import { Finding, Model } from "./model.js" */

/** How many instructions are listed for a wait. */
const MOST_LISTED = 200;

/**
 * A line with a word in the margin.
 * @param {string} term
 * @param {...(Node | string)} children
 */
export function fact(term, ...children) {
  return element("div", "fact", element("span", "term", `${term} `), element("div", "", ...children));
}

/**
 * The lines that mend a finding, if any are known.
 * @param {Finding} finding
 */
export function cureOf({ fix }) {
  return fix.length > 0 ? [fact("insert", element("code", "cure", fix.join("\n")))] : [];
}

/**
 * @param {Model} model
 * @param {number} at
 * @param {number[]} others
 */
function instructionsNear(model, at, others) {
  const lines = others.slice(0, MOST_LISTED).map((other) => {
    const distance = `  ${counted(Math.abs(at - other), "instruction")} ${other < at ? "above" : "below"}`;
    return element(
      "div",
      "",
      addressLink(model, other),
      `  ${model.body.text[other]}`,
      element("span", "quiet", distance),
    );
  });
  return others.length > MOST_LISTED ? [...lines, `and ${others.length - MOST_LISTED} more`] : lines;
}

/**
 * @param {Model} model
 * @param {number} at
 */
function waitFacts(model, at) {
  if (model.isIdle(at)) return [fact("wait", "waits for nothing, on any path")];
  return (model.waits.get(at)?.counters ?? []).map(({ counter, retired, isForCaller, isUncertain }) => {
    const others = [
      isForCaller && "what the caller has left in flight",
      isUncertain && "some of those that keep no order, and so makes sure of none of them",
    ].flatMap((words) => (words ? element("div", "", words) : []));
    const all = [...instructionsNear(model, at, retired), ...others];
    return fact(`${counter} waits for`, ...(all.length > 0 ? all : ["nothing"]));
  });
}

/**
 * @param {Model} model
 * @param {number} at
 */
function registerFacts(model, at) {
  const [{ registers }, loop] = [model, model.body.blocks[model.blockOf[at]].loop];
  const { live, free } = registers.before(at);
  const facts = [fact("live", ...registers.named(live)), fact("free", ...registers.named(free))];
  if (loop === null) return facts;
  return [...facts, fact(`free in loop ${loop + 1}`, ...registers.named(registers.setOf(model.loops[loop].free)))];
}

export function clearDetails() {
  const help =
    "Click an instruction for its registers and waits, or a register to mark its uses. Drag over code to copy it.";
  byId("details").replaceChildren(element("div", "quiet", help));
}

/**
 * @param {Model} model
 * @param {number} at
 */
export function showDetails(model, at) {
  const { text, units, sizes } = model.body;
  const about = `  ${model.units[units[at]]}, ${sizes[at]} bytes at +0x${model.offsets[at].toString(16)}`;
  const heading = element(
    "div",
    "",
    element("b", "", `${model.address(at)}  ${text[at]}`),
    element("span", "quiet", about),
  );
  const findings = (model.findings.get(at) ?? []).flatMap((finding) => [
    fact(finding.severity, element("span", finding.severity, `${finding.message} [${finding.rule}]`)),
    ...cureOf(finding),
    ...finding.related.map((other) => fact("after", ...instructionsNear(model, at, [other]))),
  ]);
  const [waiters, callee] = [model.waiters.get(at), model.references.get(at)];
  const measured = model.measured.columns.flatMap(({ tell }) => tell(at) || []).join("; ");
  byId("details").replaceChildren(
    heading,
    ...findings,
    ...(measured ? [fact("measured", measured)] : []),
    ...waitFacts(model, at),
    ...(waiters ? [fact("awaited at", ...instructionsNear(model, at, waiters))] : []),
    ...(callee?.key ? [fact("leads to", link(callee.key, callee.label))] : []),
    ...(text[at].startsWith(".") ? [] : registerFacts(model, at)),
  );
  byId("details").scrollTop = 0;
}
