// Runs the grammar in VS Code's own tokenizer.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { test } from "node:test";
import oniguruma from "vscode-oniguruma";
import textmate from "vscode-textmate";

const require = createRequire(import.meta.url);
await oniguruma.loadWASM(readFileSync(require.resolve("vscode-oniguruma/release/onig.wasm")));
const registry = new textmate.Registry({
  onigLib: Promise.resolve(oniguruma),
  loadGrammar: async () => require("../syntaxes/amdgcn.tmLanguage.json"),
});
const grammar = await registry.loadGrammar("source.amdgcn");

/** Each word that has a scope, as `word=the last part of the scope`. */
function coloured(source) {
  let state = textmate.INITIAL;
  const words = source.split("\n").flatMap((line) => {
    const { tokens, ruleStack } = grammar.tokenizeLine(line, state);
    state = ruleStack;
    const named = tokens.filter(({ scopes }) => !/^(source|meta)\./.test(scopes.at(-1)));
    return named.map((it) => `${line.slice(it.startIndex, it.endIndex)}=${it.scopes.at(-1).split(".").at(-2)}`);
  });
  return words.join(" ");
}

const CASES = {
  "top: s_load_b32 s4, s[0:1], 0x10 ; why": "top=label s_load_b32=instruction s4=scalar s=scalar 0=numeric 1=numeric 0x10=numeric ; why=line",
  "v_mov_b16 v1.h, v[base:base+1] offset:4": "v_mov_b16=instruction v1.h=vector v=vector 1=numeric offset=attribute-name 4=numeric",
  "v_a acc[0:3], vcc_lo, vcc_copy, v1x :: v_b a1": "v_a=instruction acc=accumulator 0=numeric 3=numeric vcc_lo=scalar v_b=instruction a1=accumulator",
  "s_waitcnt vmcnt(0)\ns_branch 1b": "s_waitcnt=instruction vmcnt=attribute-name 0=numeric s_branch=instruction 1b=label",
  ".macro load to\nv_mov_b32 v\\to, 1.5": ".macro=directive load=macro v_mov_b32=instruction \\to=parameter 1.5=numeric",
  'size = 4\n.ascii "a;b\\"" // c': 'size=constant 4=numeric .ascii=directive "a;b\\""=double // c=line',
  "/* a\nb */ s_nop 0\n# note\n#define N 1": "/*=block  a=block b =block */=block s_nop=instruction 0=numeric # note=number-sign #define=directive 1=numeric",
  ".amdgpu_metadata\n- .name: k\n.end_amdgpu_metadata\ns_nop": ".amdgpu_metadata=directive .name=tag k=unquoted .end_amdgpu_metadata=directive s_nop=instruction",
};

for (const [source, expected] of Object.entries(CASES)) {
  test(source, () => assert.equal(coloured(source), expected));
}
