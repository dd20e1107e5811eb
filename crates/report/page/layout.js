// Places the blocks of a control-flow graph in ranks, from top to bottom.
//
// A loop has its ranks to itself, so its frame holds its own blocks and no others. An edge to the next rank goes
// straight there. Longer ones run in lanes beside the blocks: down on the right, up on the left.

import { addTo } from "./model.js";

/** @import { Block, Loop } from "./model.js" */
/** @typedef {{left: number, right: number, top: number, bottom: number}} Box */
/** @typedef {Box & {from: number, to: number, isBack: boolean, points: number[][]}} Edge */
/** @typedef {{nodes: Box[], frames: Box[], edges: Edge[], bounds: Box}} Layout */

const [NODE_WIDTH, NODE_HEIGHT, NODE_GAP, RANK_GAP, LANE_GAP] = [116, 32, 16, 22, 10];
/** The room above a loop for its title, and below it. */
const [FRAME_HEAD, FRAME_FOOT] = [22, 10];

/** How far what is placed reaches from the middle at each rank: a tree of maxima over ranges. */
class Skyline {
  /** @param {number} count */
  constructor(count) {
    this.count = count;
    /** The most anywhere under a node of the tree. */
    this.somewhere = new Float64Array(2 * count);
    /** What holds everywhere under it. */
    this.everywhere = new Float64Array(2 * count);
  }

  /**
   * Shows `inside` the nodes that make up a range, and `above` those over its ends.
   * @param {number} first
   * @param {number} last
   * @param {(node: number) => void} inside
   * @param {(node: number) => void} above
   */
  visit(first, last, inside, above) {
    for (let low = first + this.count, high = last + 1 + this.count; low < high; low >>= 1, high >>= 1) {
      if (low & 1) inside(low++);
      if (high & 1) inside(--high);
    }
    for (const end of [first, last]) for (let node = end + this.count; node > 0; node >>= 1) above(node);
  }

  /**
   * Takes `width` beyond all that is at these ranks, and gives the new reach.
   * @param {number} first
   * @param {number} last
   * @param {number} width
   */
  claim(first, last, width) {
    const { somewhere, everywhere } = this;
    let reach = 0;
    this.visit(
      first,
      last,
      (node) => (reach = Math.max(reach, somewhere[node])),
      (node) => (reach = Math.max(reach, everywhere[node])),
    );
    reach += width;
    const raise = (/** @type {number} */ node) => (somewhere[node] = Math.max(somewhere[node], reach));
    this.visit(first, last, (node) => (everywhere[node] = somewhere[node] = reach), raise);
    return reach;
  }
}

/**
 * Reverse postorder from the entry, and then from each block that has not been reached.
 * @param {Block[]} blocks
 */
function flowOrder(blocks) {
  const seen = new Uint8Array(blocks.length);
  return blocks.flatMap((_, root) => {
    const finished = [];
    // The complement of a block's number stands for leaving it.
    const stack = [root];
    for (let block = stack.pop(); block !== undefined; block = stack.pop()) {
      if (block < 0) finished.push(~block);
      if (block < 0 || seen[block]) continue;
      seen[block] = 1;
      stack.push(~block);
      for (const next of blocks[block].successors.toSorted((one, other) => one - other)) stack.push(next);
    }
    return finished.reverse();
  });
}

/**
 * The blocks of each rank, the rank of each block, and the first and last rank of each loop.
 * @param {Block[]} blocks
 * @param {Loop[]} loops
 * @param {Map<number, number[]>} predecessors
 */
function rankBlocks(blocks, loops, predecessors) {
  /** @typedef {{block?: number, opens?: number, closes?: number}} Step */
  /** @type {Map<number, Step[]>} What is directly in each loop, and under -1 what is in none. */
  const contents = new Map();
  for (const block of flowOrder(blocks)) {
    /** @type {Step} */
    let step = { block };
    for (let loop = blocks[block].loop; ; loop = loops[loop].parent) {
      const isKnown = contents.has(loop ?? -1);
      addTo(contents, loop ?? -1, step);
      if (loop === null || isKnown) break;
      step = { opens: loop };
    }
  }
  /** @type {number[][]} */
  const ranks = [];
  const rankOf = new Int32Array(blocks.length).fill(-1);
  const spans = loops.map(() => [0, 0]);
  const steps = contents.get(-1)?.reverse() ?? [];
  let floor = 0;
  for (let step = steps.pop(); step; step = steps.pop()) {
    const { block, opens, closes } = step;
    if (opens !== undefined) {
      spans[opens][0] = floor = ranks.length;
      steps.push({ closes: opens });
      for (const inner of contents.get(opens)?.reverse() ?? []) steps.push(inner);
    } else if (closes !== undefined) {
      floor = ranks.length;
      spans[closes][1] = floor - 1;
    } else if (block !== undefined) {
      const below = (predecessors.get(block) ?? []).reduce((rank, from) => Math.max(rank, rankOf[from] + 1), 0);
      rankOf[block] = below === 0 ? ranks.length : Math.max(floor, below);
      (ranks[rankOf[block]] ??= []).push(block);
    }
  }
  return { ranks, rankOf, spans };
}

/**
 * @param {Block[]} blocks
 * @param {Loop[]} loops Outer ones first.
 * @param {Map<number, number[]>} predecessors
 * @returns {Layout}
 */
export function layOut(blocks, loops, predecessors) {
  const { ranks, rankOf, spans } = rankBlocks(blocks, loops, predecessors);
  const [leftSide, rightSide] = [new Skyline(ranks.length), new Skyline(ranks.length)];
  /** @returns {Box} */
  const empty = () => ({ left: 0, right: 0, top: 0, bottom: 0 });
  const [nodes, frames] = [blocks.map(empty), loops.map(empty)];
  /** @type {Map<number, number[]>[]} */
  const [opening, closing] = [new Map(), new Map()];
  spans.forEach(([first, last], loop) => {
    addTo(opening, first, loop);
    addTo(closing, last, loop);
  });

  let y = 0;
  ranks.forEach((members, rank) => {
    for (const loop of opening.get(rank) ?? []) {
      frames[loop].top = y - RANK_GAP / 2 + 2;
      y += FRAME_HEAD;
    }
    const pull = (/** @type {number} */ block) => {
      const above = (predecessors.get(block) ?? []).filter((from) => rankOf[from] === rank - 1);
      return above.reduce((sum, from) => sum + nodes[from].left + NODE_WIDTH / 2, 0) / Math.max(1, above.length);
    };
    const pulled = members.map((block) => [pull(block), block]).sort((one, other) => one[0] - other[0]);
    const reach = (members.length * (NODE_WIDTH + NODE_GAP) - NODE_GAP) / 2;
    pulled.forEach(([, block], column) => {
      const left = column * (NODE_WIDTH + NODE_GAP) - reach;
      nodes[block] = { left, right: left + NODE_WIDTH, top: y, bottom: y + NODE_HEIGHT };
    });
    for (const side of [leftSide, rightSide]) side.claim(rank, rank, reach);
    y += NODE_HEIGHT;
    for (const loop of closing.get(rank)?.reverse() ?? []) {
      y += FRAME_FOOT;
      frames[loop].bottom = y + 4;
    }
    y += RANK_GAP;
  });

  /** @type {Edge[]} */
  const edges = [];
  /** @type {(from: number, to: number, lane: number | null) => void} */
  const connect = (from, to, lane) => {
    const [source, target, isBack] = [nodes[from], nodes[to], rankOf[to] <= rankOf[from]];
    const shift = lane === null ? 0 : (Math.sign(lane) * NODE_WIDTH) / 4;
    const [start, end] = [source, target].map(({ left }) => left + NODE_WIDTH / 2 + shift);
    const [under, over] = [source.bottom + 6, target.top - 9];
    const [top, bottom] = [Math.min(source.bottom, over), Math.max(under, target.top)];
    const [left, right] = [Math.min(start, end, lane ?? end), Math.max(start, end, lane ?? end)];
    const straight = [[end, source.bottom + RANK_GAP - 7]];
    const beside =
      lane === null
        ? straight
        : [
            [start, under],
            [lane, under],
            [lane, over],
            [end, over],
          ];
    const points = [[start, source.bottom], ...beside, [end, target.top]];
    edges.push({ from, to, isBack, points, left, right, top, bottom });
  };

  /** @type {{first: number, last: number, layer: number, place: (first: number, last: number) => void}[]} */
  const claims = [];
  // Edges to one block share a lane on each side.
  predecessors.forEach((sources, to) => {
    const rank = rankOf[to];
    for (const from of sources) if (rankOf[from] === rank - 1) connect(from, to, null);
    const [down, up] = [sources.filter((it) => rankOf[it] < rank - 1), sources.filter((it) => rankOf[it] >= rank)];
    for (const group of [down, up].filter(({ length }) => length > 0)) {
      claims.push({
        first: group.reduce((least, from) => Math.min(least, rankOf[from] + 1), rank),
        last: group.reduce((most, from) => Math.max(most, rankOf[from]), rank - 1),
        layer: group === up ? 0 : 2,
        place(first, last) {
          const lane = group === up ? -leftSide.claim(first, last, LANE_GAP) : rightSide.claim(first, last, LANE_GAP);
          for (const from of group) connect(from, to, lane);
        },
      });
    }
  });
  for (let loop = loops.length - 1; loop >= 0; loop--) {
    claims.push({
      first: spans[loop][0],
      last: spans[loop][1],
      layer: 1,
      place(first, last) {
        frames[loop].left = -leftSide.claim(first, last, LANE_GAP);
        frames[loop].right = rightSide.claim(first, last, LANE_GAP);
      },
    });
  }
  // The shortest go innermost. An edge that passes a loop by spans the same ranks as its frame, and goes outside.
  claims.sort((one, other) => one.last - one.first - (other.last - other.first) || one.layer - other.layer);
  for (const { first, last, place } of claims) place(first, last);

  const [left, right] = [leftSide, rightSide].map((side) => (ranks.length ? side.claim(0, ranks.length - 1, 0) : 0));
  return { nodes, frames, edges, bounds: { left: -left, right, top: -RANK_GAP / 2, bottom: y - RANK_GAP / 2 } };
}
