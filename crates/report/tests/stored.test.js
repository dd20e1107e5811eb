// The page's data, as it is stored and as the model has it.

import assert from "node:assert/strict";
import test from "node:test";

import { unpack } from "../page/lz4.js";
import { bodyOf } from "../page/stored.js";

/**
 * @param {(number | string)[]} parts Bytes, and text that stands for its own.
 * @param {string} wanted
 */
function unpacksTo(parts, wanted) {
  const block = Uint8Array.from(parts.flatMap((part) => (typeof part === "string" ? [...Buffer.from(part)] : part)));
  assert.equal(Buffer.from(unpack(block, wanted.length)).toString(), wanted);
}

test("a copy may overlap its own bytes, and may come from far back", () => {
  unpacksTo([0x00], "");
  unpacksTo([0x23, "ab", 2, 0, 0x50, "cdefg"], "ababababacdefg");
  unpacksTo([0xf0, 255, 30, `abcd${"-".repeat(296)}`, 44, 1, 0x50, "efghi"], `abcd${"-".repeat(296)}abcdefghi`);
});

test("a length of 15 or more goes on in the next bytes", () => {
  for (const [length, ...more] of [[15, 0], [269, 254], [270, 255, 0], [526, 255, 255, 1]]) {
    unpacksTo([0xf0, ...more, "a".repeat(length)], "a".repeat(length));
    unpacksTo([0x1f, "a", 1, 0, ...more, 0x50, "bcdef"], `${"a".repeat(1 + 4 + length)}bcdef`);
  }
});

test("rows become what the model reads", () => {
  const { registers, waits, sources, places } = bodyOf({
    ...{ address: "0x0", text: [], sizes: [], units: [], labels: [], measured: {}, findings: [] },
    ...{ references: [], blocks: [], loops: [] },
    registers: { files: [], special: [], available: [], changes: " EABAB/ X/B " },
    waits: [
      [5, [["vmcnt", [3, -2], 1], ["lgkmcnt", [], 2]]],
      [6, []],
    ],
    files: ["a.cl", "b.cl"],
    sources: [[1, 8, null]],
    places: [2, 0, 3, 0],
  });
  assert.deepEqual(registers.changes, [0, 64 * 256 + 1, 64 + 63, 0, 64 * 1535 + 1, 0]);
  const counters = [
    { counter: "vmcnt", retired: [2, 7], isForCaller: true, isUncertain: false },
    { counter: "lgkmcnt", retired: [], isForCaller: false, isUncertain: true },
  ];
  assert.deepEqual(waits, [{ at: 5, counters }, { at: 6, counters: [] }]);
  assert.deepEqual(sources, [{ file: "b.cl", line: 8, text: null }]);
  assert.deepEqual(places.flat(), [2, 0, 5, 0]);
});
