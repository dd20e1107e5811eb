// Long names, cut down to what tells them apart. Instances of one template often differ in a few characters of hundreds.

import { element } from "./dom.js";

/** @typedef {{text: string, differs: boolean}} NamePart */

/** The characters that a name should come to, and those that are kept at each end of a stretch that is cut. */
const [NAME_LENGTH, KEPT_BEFORE, KEPT_AFTER] = [76, 6, 4];

/**
 * Each name in parts. A part `differs` if another name is the same up to there and goes on otherwise.
 * @param {string[]} names
 * @returns {Map<string, NamePart[]>}
 */
export function shortNames(names) {
  const isName = new Set(names);
  const distinct = [...isName];
  /** @type {Map<string, number>} */
  const uses = new Map();
  for (const name of distinct) uses.set(unqualified(name), (uses.get(unqualified(name)) ?? 0) + 1);
  const all = distinct.map((name) => ({
    name,
    words: wordsOf(uses.get(unqualified(name)) === 1 && !isName.has(unqualified(name)) ? unqualified(name) : name),
    /** @type {Set<number>} */
    forks: new Set(),
  }));
  const groups = [{ members: all, depth: 0 }];
  for (let group = groups.pop(); group; group = groups.pop()) {
    const { members } = group;
    if (members.length < 2) continue;
    let { depth } = group;
    while (members.every(({ words }) => words[depth] === members[0].words[depth])) depth++;
    /** @type {Map<string, typeof all>} */
    const ways = new Map();
    for (const member of members) {
      member.forks.add(depth);
      if (!ways.has(member.words[depth])) ways.set(member.words[depth], []);
      ways.get(member.words[depth])?.push(member);
    }
    for (const way of ways.values()) groups.push({ members: way, depth: depth + 1 });
  }
  return new Map(
    all.map(({ name, words, forks }) => [
      name,
      name.length > NAME_LENGTH ? shortened(words, forks) : [{ text: name, differs: false }],
    ]),
  );
}

/**
 * A long name without `void` and the namespaces.
 * @param {string} name
 */
function unqualified(name) {
  return name.length > NAME_LENGTH ? name.replace(/^void |\b\w+::|\(anonymous namespace\)::/g, "") : name;
}

/**
 * In a name that is not C++, such as a tuned GEMM's, underscores part the parameters.
 * @param {string} name
 * @returns {string[]}
 */
function wordsOf(name) {
  return name.match(/[<(]/.test(name) ? /\w+|\W/g : /[^\W_]+|[\W_]/g) ?? [];
}

/**
 * @param {string[]} words
 * @param {Set<number>} forks
 */
function shortened(words, forks) {
  const name = words.join("");
  // The function's own name is kept whole.
  const own = /\w{1,60}(?=[<(])/.exec(name);
  const [ownStart, ownEnd] = own ? [own.index, own.index + own[0].length] : [0, 0];
  /** @type {(NamePart & {isKept: boolean})[]} */
  const parts = [];
  let offset = 0;
  words.forEach((text, index) => {
    const isOwn = ownStart <= offset && offset < ownEnd;
    const [differs, last] = [forks.has(index) && !isOwn, parts.at(-1)];
    if (last && last.differs === differs && last.isKept === (differs || isOwn)) last.text += text;
    else parts.push({ text, differs, isKept: differs || isOwn });
    offset += text.length;
  });
  let excess = name.length - NAME_LENGTH;
  for (const part of parts.filter(({ isKept }) => !isKept).sort((one, other) => other.text.length - one.text.length)) {
    const cut = Math.min(excess + 1, part.text.length - KEPT_BEFORE - KEPT_AFTER);
    if (cut < 2) break;
    part.text = `${part.text.slice(0, part.text.length - KEPT_AFTER - cut)}…${part.text.slice(-KEPT_AFTER)}`;
    excess -= cut - 1;
  }
  return parts;
}

/** @param {NamePart[]} parts */
export function nameNodes(parts) {
  return parts.map(({ text, differs }) => (differs ? element("b", "differs", text) : text));
}
