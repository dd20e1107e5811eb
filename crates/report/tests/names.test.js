// Long names are cut so that they still differ.

import assert from "node:assert/strict";
import test from "node:test";

import { shortNames } from "../page/names.js";

/** @param {string[]} names */
function shown(names) {
  return [...shortNames(names).values()].map((parts) => parts.map(({ text }) => text).join(""));
}

test("instances of a template keep the function's name and the arguments in which they differ", () => {
  const filler = "rocsparse_complex_num<double>, ".repeat(6);
  const instances = ["8u", "16u"].flatMap((size) => ["true", "false"].map((flag) => [size, flag]));
  const names = instances.map(([size, flag]) => `void lib::csrmv<${filler}${size}, ${filler}${flag}>(${filler}int)`);
  shown(names).forEach((name, index) => {
    assert.match(name, new RegExp(`csrmv<.*${instances[index].join(".*")}`));
    assert.ok(name.length <= 80, name);
  });
});

test("names that differ only in a namespace keep it", () => {
  const names = ["one", "other"].map((space) => `void ${space}::sum<${"int, ".repeat(30)}int>()`);
  assert.deepEqual(
    shown(names).map((name) => name.split("<")[0]),
    ["void one::sum", "void other::sum"],
  );
});

test("short names stay whole, and so does a name that another only goes on from", () => {
  assert.deepEqual(shown(["a", "a_b", "", "a"]), ["a", "a_b", ""]);
});
