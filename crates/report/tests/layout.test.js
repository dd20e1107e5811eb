// Properties of the graph's layout, on seeded random programs.

import assert from "node:assert/strict";
import test from "node:test";

import { layOut } from "../page/layout.js";
import { addTo } from "../page/model.js";

/** @import { Block, Loop } from "../page/model.js" */
/** @import { Box } from "../page/layout.js" */

/**
 * Nested loops and diamonds, with a few jumps to anywhere and a block that nothing reaches.
 * @param {number} seed
 */
function program(seed) {
  const below = (/** @type {number} */ limit) => (seed = (seed * 48271) % 2147483647) % limit;
  /** @type {[Block[], Loop[]]} */
  const [blocks, loops] = [[], []];
  const add = (/** @type {number | null} */ loop) =>
    blocks.push({ start: blocks.length, loop, successors: [blocks.length + 1] }) - 1;
  /** @type {(loop: number | null, depth: number) => void} */
  const region = (loop, depth) => {
    for (let parts = 1 + below(3); parts > 0; parts--) {
      const kind = depth > 3 ? 0 : below(3);
      const inner = kind === 1 ? loops.push({ header: blocks.length, parent: loop }) - 1 : loop;
      const first = add(inner);
      if (kind > 0) region(inner, depth + 1);
      if (kind === 1) blocks[add(inner)].successors.push(first);
      if (kind === 2) {
        const skip = add(loop);
        region(loop, depth + 1);
        blocks[first].successors.push(skip + 1);
        blocks[skip].successors = [blocks.length];
        add(loop);
      }
    }
  };
  region(null, 0);
  blocks[add(null)].successors = [];
  blocks[add(null)].successors = [0];
  for (let jumps = below(4); jumps > 0; jumps--) blocks[below(blocks.length)].successors.push(below(blocks.length - 1));
  /** @type {Map<number, number[]>} */
  const predecessors = new Map();
  blocks.forEach(({ successors }, from) => successors.forEach((to) => addTo(predecessors, to, from)));
  return { blocks, loops, ...layOut(blocks, loops, predecessors) };
}

/** @type {(one: Box, other: Box) => boolean} */
const overlap = (one, other) =>
  one.left < other.right && other.left < one.right && one.top < other.bottom && other.top < one.bottom;

/** @type {(outer: Box, inner: Box) => boolean} */
const holds = (outer, inner) =>
  outer.left < inner.left && inner.right < outer.right && outer.top < inner.top && inner.bottom < outer.bottom;

const programs = Array.from({ length: 200 }, (_, seed) => program(seed + 1));

test("blocks do not overlap", () => {
  for (const { nodes } of programs) {
    for (const node of nodes) assert.equal(nodes.filter((other) => overlap(node, other)).length, 1);
  }
});

test("a frame holds its loop's blocks and inner loops, and touches no other block", () => {
  assert.ok(programs.some(({ loops }) => loops.length > 5));
  for (const { blocks, loops, nodes, frames } of programs) {
    /** @type {(loop: number | null, outer: number) => boolean} */
    const isIn = (loop, outer) => loop !== null && (loop === outer || isIn(loops[loop].parent, outer));
    frames.forEach((frame, loop) => {
      const { parent } = loops[loop];
      assert.ok(parent === null || holds(frames[parent], frame));
      nodes.forEach((node, at) => assert.ok(isIn(blocks[at].loop, loop) ? holds(frame, node) : !overlap(frame, node)));
    });
  }
});

test("every edge is drawn, and none crosses a block", () => {
  for (const { blocks, nodes, edges } of programs) {
    const wanted = blocks.flatMap(({ successors }, from) => successors.map((to) => `${from}>${to}`));
    assert.deepEqual(edges.map(({ from, to }) => `${from}>${to}`).sort(), wanted.sort());
    for (const { points } of edges) {
      points.slice(1).forEach(([x, y], index) => {
        const [left, right] = [x, points[index][0]].sort((one, other) => one - other);
        const [top, bottom] = [y, points[index][1]].sort((one, other) => one - other);
        assert.ok(!nodes.some((node) => overlap(node, { left, right, top, bottom })));
      });
    }
  }
});
