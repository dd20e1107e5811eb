// Finds instructions by what a reader may know of them.

import { labelOf } from "./model.js";
import { operandOf, overlap, tokensOf } from "./registers.js";

/** @import { Model } from "./model.js" */

/**
 * The offsets from the function's start that a query may mean: an address in hex, or `+OFFSET` after any symbol.
 * @param {Model} model
 * @param {string} wanted
 */
function offsetsOf(model, wanted) {
  const [, symbol, offset] = /^<?(.*?)\s*\+\s*(0x[\da-f]+|\d+)>?:?$/.exec(wanted) ?? [];
  if (offset) {
    const isOwn = symbol === "" || [model.entry.name, model.entry.symbol].some((it) => it.toLowerCase() === symbol);
    const base = isOwn ? 0 : model.labelled(symbol);
    return base === undefined ? [] : [model.offsets[base] + Number(offset)];
  }
  const [, prefix, digits] = /^(0x)?([\da-f]+):?$/.exec(wanted) ?? [];
  if (!digits) return [];
  const value = BigInt(`0x${digits}`);
  return [Number(value - model.start), ...(prefix && value < model.start ? [Number(value)] : [])];
}

/**
 * The instructions that match, in order, and the one to show first if the query names just one place.
 * @param {Model} model
 * @param {string} query
 * @returns {{found: number[], home: number | undefined}}
 */
export function findIn(model, query) {
  const wanted = query.trim().toLowerCase().replace(/\s+/g, " ");
  const { text, blocks, labels, findings, places, sources } = model.body;
  const operand = operandOf(wanted);
  const label = /^\.?lbb\d+:?$/.test(wanted) ? wanted.replace(/^\.?(\w+):?$/, ".$1") : null;
  // A register, a label or a line at the end of a query is whole: `v4` is not in `v40`.
  const endsWhole = label !== null || /(?:\b[vsa]|\.\w+:)\d+$/.test(wanted);
  const pattern = new RegExp((label ?? wanted).replace(/[^\w ]/g, "\\$&") + (endsWhole ? "(?!\\d)" : ""), "i");
  const has = (/** @type {string} */ line) => pattern.test(line);
  const names = (/** @type {string} */ line) => tokensOf(line).some((token) => overlap(operandOf(token), operand));

  const found = new Set(text.flatMap((line, at) => ((operand ? names(line) : has(line)) ? at : [])));
  if (!operand) {
    blocks.forEach(({ start }, block) => label && has(labelOf(block)) && found.add(start));
    for (const [at, name] of labels) if (has(`${name}:`)) found.add(at);
    for (const { at, severity, rule, message } of findings) if (has(`${severity}: ${message} [${rule}]`)) found.add(at);
    const matching = sources.map(({ file, line, text }) => has(`${file}:${line} ${text ?? ""}`));
    for (const [at, source] of places) if (matching[source]) found.add(at);
    for (const { at } of model.body.waits)
      if (model.isIdle(at) && wanted.length > 6 && has("waits for nothing")) found.add(at);
  }
  const placed = offsetsOf(model, wanted).flatMap((offset) => model.holding(offset) ?? []);
  for (const at of placed) found.add(at);
  return {
    found: [...found].filter((at) => at < model.length).sort((one, other) => one - other),
    home: model.labelled(label ?? wanted.replace(/:$/, "")) ?? (operand ? undefined : placed[0]),
  };
}
