// Pages that the command writes, in headless Chromium. GFXASM and CHROMIUM are the paths of the two programs.
// With SCREENSHOT set, the picture for the manual is saved there.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import test, { after } from "node:test";
import { pathToFileURL } from "node:url";

import { chromium } from "playwright-core";

/** @import { TestContext } from "node:test" */
/** @import { Page } from "playwright-core" */

const here = import.meta.dirname;
const scratch = mkdtempSync(join(tmpdir(), "report-"));
const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM,
  args: ["--disable-gpu", "--disable-quic"],
});
after(async () => {
  await browser.close();
  rmSync(scratch, { recursive: true });
});

const rowSums = readFileSync(join(here, "row_sums.s"), "utf8");
const unit = rowSums.slice(rowSums.indexOf(".section .debug_abbrev"));

/**
 * @param {string} name
 * @param {string} code
 */
function deviceFunction(name, code) {
  return `.text\n.p2align 8\n.type ${name},@function\n${name}:\n${code}\n.size ${name}, .-${name}\n`;
}

/**
 * Opens the report of a source. The test fails if the page has an error or asks for anything.
 * @param {TestContext} context
 * @param {string} source
 */
async function open(context, source) {
  const [object, file] = ["row_sums.co", "page.html"];
  const run = (/** @type {string[]} */ ...words) =>
    execFileSync(process.env.GFXASM ?? "gfxasm", words, { cwd: scratch, input: words[0] === "as" ? source : "" });
  run("as", "-", "--mcpu", "gfx942", "-o", object);
  run("report", object, "--source-dir", here, "-o", file);
  const [page, url] = [
    await browser.newPage({ viewport: { width: 1280, height: 800 } }),
    pathToFileURL(join(scratch, file)).href,
  ];
  /** @type {string[]} */
  const faults = [];
  page.setDefaultTimeout(10_000);
  page.on("pageerror", (error) => faults.push(String(error)));
  page.on("console", (message) => faults.push(message.text()));
  page.on("request", (request) => request.url() === url || faults.push(request.url()));
  context.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(url);
  await page.waitForSelector("body[data-shown]", { state: "attached" });
  return page;
}

/** @type {(page: Page, selector: string) => Promise<string[]>} */
const texts = (page, selector) => page.locator(selector).allTextContents();

/** @type {(page: Page, text: string) => Promise<void>} */
const selects = (page, text) => page.locator(".line.selected", { hasText: text }).waitFor();

test("a kernel has its source, waits, findings, live registers, graph and loops", async (context) => {
  const page = await open(context, rowSums);
  assert.ok((await texts(page, ".source")).includes("row_sums.cl:8sum += a * b;"));

  await page.locator(".instruction", { hasText: "vmcnt(1)" }).locator(".mnemonic").click();
  assert.deepEqual(await texts(page, ".related .text"), ["global_load_dwordx4 v[6:9], v1, s[4:5]"]);
  assert.match(await page.innerText("#details"), /vmcnt waits for \w+ +global_load_dwordx4 v\[6:9\]/);
  if (process.env.SCREENSHOT) await page.screenshot({ path: process.env.SCREENSHOT });

  const faulty = await texts(page, ".instruction:has(+ .finding.error) .text");
  assert.deepEqual(faulty, ["v_pk_fma_f32 v[2:3], v[6:7], v[10:11], v[2:3]"]);

  // The lane, its offset, four sums and two loads of four.
  assert.match(await page.innerText("#legend"), /VGPR peak 14 at/);
  await page.click("#legend .VGPR a");
  await selects(page, "v_add_u32");

  assert.equal(await page.locator("#graph .node").count(), 8);
  assert.equal(await page.locator("#graph .edge.back").count(), 2);
  assert.deepEqual(await texts(page, "#graph .frame text"), ["loop 1", "loop 2"]);
  assert.deepEqual(await texts(page, "#loops .mix"), [
    "6 VALU 5 SALU 4 branch 2 VMEM 2 wait ",
    "3 VALU 2 SALU 2 VMEM 2 wait 1 branch ",
  ]);
  await page.locator("#graph .node", { hasText: ".LBB7" }).click();
  await selects(page, "v_pk_add_f32");
});

test("a branch leads to its target, and Back returns", async (context) => {
  const page = await open(context, rowSums);
  await page.fill("#find", "s_endpgm");
  await page.locator(".text a", { hasText: ".LBB1" }).click();
  await selects(page, "s_mov_b32 s10, s9");
  await page.goBack();
  await selects(page, "s_cbranch_scc1 .LBB1");
  await page.fill("#find", "v_pk_fma");
  await page.locator(".register", { hasText: /^v\[10:11\]$/ }).click();
  assert.deepEqual(await texts(page, ".marked"), ["v[10:13]", "v[10:11]"]);
});

test("the table sorts and filters, and a call leads to its callee", async (context) => {
  const others =
    deviceFunction("caller", "s_call_b64 s[30:31], leaf\ns_endpgm") + deviceFunction("leaf", "s_setpc_b64 s[30:31]");
  const page = await open(context, rowSums + others);
  assert.deepEqual(await texts(page, "#entries a"), ["row_sums", "caller", "leaf"]);
  await page.click("[data-key=name]");
  assert.deepEqual(await texts(page, "#entries a"), ["caller", "leaf", "row_sums"]);
  await page.click("[data-key=instructions]");
  await page.click("[data-key=instructions]");
  assert.deepEqual(await texts(page, "#entries a"), ["leaf", "caller", "row_sums"]);
  await page.fill("#filter", "CALL");
  await page.click("#entries a");
  await page.click(".text a");
  await page.locator("#name", { hasText: "leaf" }).waitFor();
  assert.deepEqual(await texts(page, ".text"), ["s_setpc_b64 s[30:31]"]);
});

test("names stay text", async (context) => {
  const name = "</script><!--<em id=planted>&amp;";
  const page = await open(
    context,
    `${unit}.file 1 "<em id=planted>.cl"\n${deviceFunction("caller", `.loc 1 7\ns_call_b64 s[30:31], "${name}"\ns_endpgm`)}` +
      deviceFunction(`"${name}"`, "s_setpc_b64 s[30:31]\n.long 0xffffffff"),
  );
  assert.deepEqual(await texts(page, "#entries a"), ["caller", name]);
  await page.click("#entries a");
  assert.equal(await page.innerText(".place"), "<em id=planted>.cl:7");
  assert.equal(await page.locator("#planted").count(), 0);
  await page.click(".text a");
  await page.locator("#name", { hasText: name }).waitFor();
  assert.equal(await page.locator("#planted").count(), 0);
  assert.deepEqual(await texts(page, ".text"), ["s_setpc_b64 s[30:31]", ".long 0xffffffff"]);
});

test("of 50,000 instructions and 15,000 blocks, only those in view are drawn", async (context) => {
  const loop = `1: global_load_dword v1, v0, s[0:1]\ns_waitcnt vmcnt(0)\ns_cbranch_execz 2f
    .rept 4\nv_add_f32 v2, v2, v1\n.endr\n2: s_sub_u32 s2, s2, 1\ns_cmp_lg_u32 s2, 0\ns_cbranch_scc1 1b`;
  const page = await open(context, deviceFunction("large", `.rept 5000\n${loop}\n.endr\ns_endpgm`));
  assert.match(await page.innerText("#figures"), /Instructions 50,001/);
  assert.equal(await page.innerText("#loops-tab"), "5,000 loops");
  await page.keyboard.press("/");
  await page.keyboard.type("s_endpgm");
  await selects(page, "s_endpgm");
  assert.equal(await page.innerText("#matches"), "1 of 1");
  assert.match((await page.textContent("#graph .node.selected")) ?? "", /^\.LBB15000 /);
  await page.click("#zoom-fit");
  await page.click("#plot");
  assert.ok(Math.abs(Number(await page.getAttribute(".line.selected", "data-at")) - 25_000) < 100);
  assert.ok((await page.locator("*").count()) < 3000);
});
