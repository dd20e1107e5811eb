// The page in a browser. With SCREENSHOT set, the picture for the manual is saved there.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import test from "node:test";

import { deviceFunction, open, rowSums } from "./browser.js";

const unit = rowSums.slice(rowSums.indexOf(".section .debug_abbrev"));

/**
 * A profile and a trace of `row_sums`, in which the sum is never negative.
 * @param {{address: number, text: string}[]} code
 */
function measure(code) {
  const rows = code.slice(0, 30).map(({ address, text }, at) => {
    const count = at === 19 || at === 20 ? 0 : at < 6 || at > 24 ? 2 : at > 6 && at < 17 ? 64 : 8;
    return { address, text, count, stall: text.includes("vmcnt(1)") ? 500 : 0 };
  });
  const instructions = rows
    .filter(({ count }) => count > 0)
    .map(({ address, text, count }) => ({
      address,
      count,
      active_lanes: count * (text.startsWith("v_add_f32_e32 v3") ? 16 : 64),
      ...(text.includes("offset:1024") && { cache_lines: 2048, cache_lines_needed: 512 }),
    }));
  // The profiler has the kernel at another address.
  const table = rows.map(
    ({ address, text, count, stall }) =>
      `1,${address + 4096},"${text}",${count},${count * (4 + stall)},${count * stall},0,`,
  );
  return [
    JSON.stringify({ schema: 1, kernel: "row_sums", processor: "gfx942", lanes: 64, instructions }),
    [
      "CodeObj,Vaddr,Instruction,Hitcount,Latency,Stall,Idle,Source",
      `1,${code[0].address + 4096},; row_sums,0,0,0,0,`,
      ...table,
    ].join("\r\n"),
  ];
}

test("a kernel has its source, waits, findings, registers, graph and loops", async (context) => {
  const reader = await open(context, rowSums);
  assert.ok((await reader.texts(".source")).includes("row_sums.cl:8sum += a * b;"));

  await reader.click(".instruction .text", "vmcnt(1)");
  assert.deepEqual(await reader.texts(".related .text"), ["global_load_dwordx4 v[6:9], v1, s[4:5]"]);
  const facts = await reader.texts("#details .fact");
  assert.match(facts[0], /vmcnt waits for \w+ +global_load_dwordx4 v\[6:9\]/);
  assert.deepEqual(facts.slice(1), [
    "live v[0:13] (14)  s[4:10] (7)  exec",
    "free v[14:15] (2)  s[0:3], s[11:17] (11)",
    "free in loop 2 v[14:15] (2)  s[0:3], s[11:17] (11)",
  ]);
  if (process.env.SCREENSHOT) writeFileSync(process.env.SCREENSHOT, await reader.page.screenshot());

  const faulty = await reader.texts(".instruction:has(+ .finding.error) .text");
  assert.deepEqual(faulty, ["v_pk_fma_f32 v[2:3], v[6:7], v[10:11], v[2:3]"]);

  // The lane, its offset, four sums and two loads of four.
  await reader.click("#legend .VGPR a", "peak 14 at");
  await reader.selects("v_add_u32");

  await reader.click("#zoom-fit");
  assert.equal((await reader.texts("#graph .node")).length, 8);
  assert.equal((await reader.texts("#graph .edge.back")).length, 2);
  assert.deepEqual(await reader.texts("#graph .frame text"), ["loop 1", "loop 2"]);
  assert.deepEqual(await reader.texts("#loops .mix"), [
    "6 VALU 5 SALU 4 branch 2 VMEM 2 wait ",
    "3 VALU 2 SALU 2 VMEM 2 wait 1 branch ",
  ]);
  assert.match(await reader.text("#loops .card:nth-child(2)"), /bound at least \d+ cycles/);
  await reader.click("#loops .card:nth-child(2) summary", "Registers");
  await reader.shows("#loops .fact", "unused v0 (1)  s[6:9] (4)");
  await reader.click("#graph .node", ".LBB7");
  await reader.selects("v_pk_add_f32");
});

test("a wait names loads into LDS and stores, or says that it waits for nothing", async (context) => {
  const load = "buffer_load_dword v0, s[0:3], 0 offen";
  const waits = "s_waitcnt vmcnt(1)\ns_waitcnt lgkmcnt(0)\nglobal_store_dword v0, v0, s[0:1]\ns_waitcnt vmcnt(0)";
  const code = `${load} lds\n${load} offset:4 lds\n${waits}\ns_waitcnt vmcnt(63)\ns_endpgm`;
  const reader = await open(context, deviceFunction("f", code));
  const [first, second, , , store] = await reader.texts(".address");
  assert.deepEqual((await reader.texts(".instruction .note")).filter(Boolean), [
    `waits for ${first} buffer_load_dword`,
    "waits for nothing",
    `waits for ${second}, ${store}`,
    "waits for nothing",
  ]);
});

test("a profile and a trace show beside the code and in the graph", async (context) => {
  const reader = await open(context, rowSums, { measure });
  assert.deepEqual(await reader.texts("#cell-names > *"), "runs lanes lines hits cycles stall VGPR SGPR".split(" "));
  await reader.find("offset:1024");
  assert.deepEqual(await reader.texts(".selected .cell"), ["64", "64", "4×", "64", "4", "", "10", "7"]);
  await reader.click("#measured summary", "Stalls");
  await reader.click("#measured details[open]:not(:first-child) a");
  await reader.selects("vmcnt(1)");
  assert.match(await reader.text("#details"), /ran 64 times.*504 cycles each, 92% of all; 500 stalled/);
  assert.match(await reader.text("#graph .node.heat5"), /^\.LBB2 .* 64 runs, 99% of the cycles/);
  await reader.click("#measured summary", "Never ran 2 of 30");
  await reader.click("#measured details:last-child a");
  await reader.selects("v_sub_f32");
  assert.deepEqual(await reader.texts(".instruction.never .mnemonic"), ["v_sub_f32_e32", "s_branch"]);
  assert.match(await reader.text("#graph .node.never"), /^\.LBB4 .*never ran/);
  assert.match(await reader.text("#loops"), /64 rounds, 99% of the cycles; 540 cycles a round on hardware/);
});

test("Back returns from a branch, from a loop's link and from the graph", async (context) => {
  const reader = await open(context, rowSums.replace("\t.loc 1 3\n", ".rept 200\ns_nop 0\n.endr\n"));
  const top = () => reader.page.$eval("#code", (code) => code.scrollTop);
  await reader.page.$eval("#code", (code) => code.scrollTo(0, 950));
  for (const [selector, text, goal] of [
    ["#loops a", "loop 2", "global_load_dwordx4 v[6:9]"],
    ["#graph .node", ".LBB1", "s_mov_b32 s10, s9"],
  ]) {
    await reader.click(selector, text);
    await reader.selects(goal);
    await reader.back();
    await reader.shows("body[data-shown='']");
    assert.deepEqual([await top(), await reader.texts(".line.selected")], [950, []]);
  }
  await reader.find("s_endpgm");
  await reader.click(".text a", ".LBB1");
  await reader.selects("s_mov_b32 s10, s9");
  await reader.back();
  await reader.selects("s_cbranch_scc1 .LBB1");
  await reader.find("v_pk_fma");
  await reader.click(".register", "v[10:11]");
  assert.deepEqual(await reader.texts(".marked"), ["v[10:13]", "v[10:11]"]);
});

test("the search knows registers, labels, rules, capitals and offsets", async (context) => {
  const code = `v_mov_b32 v40, 0\nv_mov_b64 v[4:5], 0\nmain_Loop: ds_read_b32 v4, v1\nv_mov_b32 v2, v4
    s_cbranch_scc0 main_Loop\ns_endpgm`;
  const reader = await open(context, deviceFunction("f", code));
  const [address] = await reader.texts(".instruction:last-child .address");
  for (const [query, count, text] of /** @type {[string, number, string][]} */ ([
    ["v4", 3, "v[4:5]"],
    ["V40", 1, "v40"],
    ["v5", 1, "v[4:5]"],
    ["v_mov_b32_e32 v4", 0, "v[4:5]"],
    ["S_ENDPGM", 1, "s_endpgm"],
    [".LBB1", 2, "ds_read"],
    ["missing-wait", 1, "v2, v4"],
    ["main_loop", 1, "ds_read"],
    ["+0x4", 1, "v[4:5]"],
    ["f+16", 1, "v2, v4"],
    ["main_Loop+0xc", 1, "s_cbranch"],
    [`0X${address.toUpperCase()}`, 1, "s_endpgm"],
  ])) {
    assert.match(await reader.find(query), count ? new RegExp(` of ${count}$`) : /no match/, query);
    assert.ok((await reader.text(".line.selected")).includes(text), query);
  }
});

test("findings are grouped by rule, and nothing of a cure is cut off", async (context) => {
  const slip = "ds_read_b32 v1, v0\nv_mov_b32 v2, v1";
  const reader = await open(context, deviceFunction("f", `.rept 30\n${slip}\n.endr`));
  assert.deepEqual(await reader.texts("#findings summary"), ["missing-wait 30 errors", "off-the-end 1 error"]);
  await reader.click("#findings summary");
  await reader.click("#findings .more", "other 10");
  assert.deepEqual(await reader.texts("#findings .cure"), Array(30).fill("s_waitcnt lgkmcnt(0)"));
  await reader.click("#findings .card a");
  await reader.shows("#details .cure");
  assert.ok((await reader.box("#details .cure")).bottom <= 800);
});

test("chosen code is copied as source, however far it reaches", async (context) => {
  const reader = await open(
    context,
    deviceFunction("f", "s_nop 1\n1: s_nop 2\ns_cbranch_scc0 1b\n.rept 300\ns_nop 3\n.endr\ns_endpgm"),
  );
  const start = "\ts_nop 1\n.LBB1:\n\ts_nop 2\n\ts_cbranch_scc0 .LBB1\n";
  await reader.drag(await reader.middleOf(".text", "s_nop 1"), await reader.middleOf(".mnemonic", "s_cbranch"));
  await reader.chord("Control", "c");
  assert.equal(await reader.pasted(), start);
  await reader.click(".text", "s_nop 2");
  await reader.page.$eval("#code", (code) => code.scrollTo(0, code.scrollHeight));
  await reader.page.keyboard.down("Shift");
  await reader.click(".text", "s_endpgm");
  await reader.page.keyboard.up("Shift");
  await reader.chord("Control", "c");
  const whole = `${start}${"\ts_nop 3\n".repeat(300)}\ts_endpgm\n`;
  assert.equal(await reader.pasted(), whole.replace("\ts_nop 1\n", ""));
  await reader.click(".text", "s_endpgm");
  await reader.click("#copy", "Copy all");
  assert.equal(await reader.pasted(), whole);
});

test("the panes can be resized", async (context) => {
  const reader = await open(context, rowSums);
  const [aside, details] = [await reader.box("aside"), await reader.box("#details")];
  const [x, y] = await reader.middleOf("#panes > [role=separator]");
  await reader.drag([x, y], [x - 200, y]);
  assert.ok(Math.abs((await reader.box("aside")).width - aside.width - 200) <= 1);
  await reader.page.focus("#listing [role=separator]");
  await reader.page.keyboard.press("ArrowUp");
  assert.ok(Math.abs((await reader.box("#details")).height - details.height - 24) <= 1);
});

test("at 640 pixels every instruction can be read, and the side panel leads back to the code", async (context) => {
  const reader = await open(context, rowSums, { width: 640 });
  const isCut = (/** @type {Element} */ it) =>
    it.scrollWidth > it.clientWidth ||
    it.getBoundingClientRect().right > (it.parentElement?.lastElementChild?.getBoundingClientRect().left ?? 0);
  for (const text of await reader.page.$$(".instruction .text")) assert.equal(await text.evaluate(isCut), false);
  assert.equal(await reader.page.evaluate(() => document.documentElement.scrollWidth), 640);
  await reader.click("#to-aside");
  await reader.click("#loops a", "loop 2");
  await reader.selects("global_load_dwordx4");
  assert.equal((await reader.box("#code")).width, 640);
});

test("the table sorts and filters, and a call leads to its callee", async (context) => {
  const others =
    deviceFunction("caller", "s_call_b64 s[30:31], leaf\ns_endpgm") + deviceFunction("leaf", "s_setpc_b64 s[30:31]");
  const reader = await open(context, rowSums + others);
  assert.deepEqual(await reader.texts("#entries a"), ["row_sums", "caller", "leaf"]);
  await reader.click("[data-key=name]");
  assert.deepEqual(await reader.texts("#entries a"), ["caller", "leaf", "row_sums"]);
  await reader.click("[data-key=instructions]");
  await reader.click("[data-key=instructions]");
  assert.deepEqual(await reader.texts("#entries a"), ["leaf", "caller", "row_sums"]);
  await reader.find("CALL", "#filter");
  await reader.click("#entries a");
  await reader.click(".text a");
  await reader.shows("#name", "leaf");
  assert.deepEqual(await reader.texts(".text"), ["s_setpc_b64 s[30:31]"]);
});

test("Tab goes through the table, past the rows that were in view", async (context) => {
  const functions = Array.from({ length: 60 }, (_, index) => deviceFunction(`f${index}`, "s_endpgm"));
  const reader = await open(context, functions.join(""));
  await reader.page.focus("#entries .entry:nth-child(25) a");
  for (let step = 0; step < 20; step++) await reader.page.keyboard.press("Tab");
  await reader.page.keyboard.press("Enter");
  await reader.shows("#name", "f44");
  await reader.back();
  await reader.shows("body[data-shown='']");
  await reader.shows("#entries a", "f44");
});

test("a function whose data is damaged says so", async (context) => {
  const reader = await open(context, deviceFunction("f", "s_endpgm") + deviceFunction("g", "s_endpgm"));
  await reader.page.$eval("#body-0-0", (holder) => void (holder.textContent = "{"));
  await reader.click("#entries a");
  await reader.shows("#failure:not([hidden])", "This page cannot be shown: SyntaxError");
});

test("names stay text", async (context) => {
  const name = "</script><!--<em id=planted>&amp;";
  const caller = `.loc 1 7\ns_call_b64 s[30:31], "${name}"\n"<em id=planted>": s_endpgm`;
  const reader = await open(
    context,
    `${unit}.file 1 "<em id=planted>.cl"\n${deviceFunction("caller", caller)}` +
      deviceFunction(`"${name}"`, "s_setpc_b64 s[30:31]\n.long 0xffffffff"),
  );
  assert.deepEqual(await reader.texts("#entries a"), ["caller", name]);
  await reader.click("#entries a");
  await reader.shows(".place", "<em id=planted>.cl:7");
  assert.deepEqual([await reader.texts(".symbol"), await reader.texts("#planted")], [["<em id=planted>:"], []]);
  await reader.click(".text a");
  await reader.shows("#name", name);
  assert.deepEqual(await reader.texts("#planted"), []);
  assert.deepEqual(await reader.texts(".text"), ["s_setpc_b64 s[30:31]", ".long 0xffffffff"]);
});

test("of 50,000 instructions only those in view are drawn, and all 15,000 blocks fit", async (context) => {
  const loop = `1: global_load_dword v1, v0, s[0:1]\ns_waitcnt vmcnt(0)\ns_cbranch_execz 2f
    .rept 4\nv_add_f32 v2, v2, v1\n.endr\n2: s_sub_u32 s2, s2, 1\ns_cmp_lg_u32 s2, 0\ns_cbranch_scc1 1b`;
  const reader = await open(context, deviceFunction("large", `.rept 5000\n${loop}\n.endr\ns_endpgm`));
  assert.match(await reader.text("#figures"), /Instructions 50,001/);
  assert.equal(await reader.text("#loops-tab"), "5,000 loops");
  await reader.page.keyboard.press("/");
  await reader.page.keyboard.type("endp");
  await reader.selects("s_endpgm");
  assert.equal(await reader.text("#matches"), "1 of 1");
  assert.match(await reader.text("#graph .node.selected"), /^\.LBB15000 /);
  await reader.click("#zoom-fit");
  const [view, blocks] = [await reader.box("#graph"), await reader.box("#graph .blocks")];
  assert.ok(blocks.top >= view.top && blocks.bottom <= view.bottom, "all blocks are in view");
  assert.ok(blocks.height > 0.8 * view.height && blocks.width > 30, "they fill it");
  const chosen = () => reader.page.$eval(".line.selected", (row) => Number(row.getAttribute("data-at")));
  await reader.click("#graph");
  assert.ok(Math.abs((await chosen()) - 25_000) < 500);
  await reader.click("#plot");
  assert.ok(Math.abs((await chosen()) - 25_000) < 100);
  assert.ok((await reader.page.evaluate(() => document.querySelectorAll("*").length)) < 3000);
});
