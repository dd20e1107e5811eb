// Opens pages that the command writes in a headless browser. GFXASM is the command's path, and BROWSER_PATH that of
// Chromium or Firefox.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { after } from "node:test";
import { pathToFileURL } from "node:url";

import puppeteer from "puppeteer-core";

/** @import { TestContext } from "node:test" */
/** @import { ElementHandle, KeyInput, Page } from "puppeteer-core" */

const here = import.meta.dirname;
const scratch = mkdtempSync(join(tmpdir(), "report-"));
const executablePath = process.env.BROWSER_PATH ?? "/usr/bin/chromium";
const browser = await puppeteer.launch(
  basename(executablePath).includes("firefox")
    ? { browser: "firefox", executablePath }
    : {
        executablePath,
        args: ["--disable-gpu", "--disable-quic", ...(process.getuid?.() === 0 ? ["--no-sandbox"] : [])],
      },
);
after(async () => {
  await browser.close();
  rmSync(scratch, { recursive: true });
});

export const rowSums = readFileSync(join(here, "row_sums.s"), "utf8");

/**
 * @param {string} name
 * @param {string} code
 */
export function deviceFunction(name, code) {
  return `.text\n.p2align 8\n.type ${name},@function\n${name}:\n${code}\n.size ${name}, .-${name}\n`;
}

/** @param {string[]} words */
function gfxasm(...words) {
  return execFileSync(process.env.GFXASM ?? "gfxasm", words, { cwd: scratch, encoding: "utf8" });
}

/** A page, with what a reader does to it. */
export class Reader {
  /** @param {Page} page */
  constructor(page) {
    this.page = page;
  }

  /** @param {string} selector */
  texts(selector) {
    return this.page.$$eval(selector, (all) => all.map((it) => it.textContent ?? ""));
  }

  /** @param {string} selector */
  async text(selector) {
    return (await this.texts(selector)).join("\n");
  }

  /**
   * Waits for an element with this in its text.
   * @param {string} selector
   */
  shows(selector, text = "") {
    /** @type {(selector: string, text: string) => Element | undefined} */
    const find = (selector, text) =>
      [...document.querySelectorAll(selector)].find((it) => it.textContent?.includes(text));
    return this.page.waitForFunction(find, { polling: 20 }, selector, text);
  }

  /** @param {string} text */
  selects(text) {
    return this.shows(".line.selected", text);
  }

  /**
   * The middle of an element, once it has been scrolled to.
   * @param {string} selector
   * @returns {Promise<[number, number]>}
   */
  async middleOf(selector, text = "") {
    const found = /** @type {ElementHandle} */ (await this.shows(selector, text));
    return found.evaluate((it) => {
      it.scrollIntoView({ block: "nearest", inline: "nearest" });
      const { x, y, width, height } = it.getClientRects()[0];
      return /** @type {[number, number]} */ ([Math.round(x + width / 2), Math.round(y + height / 2)]);
    });
  }

  /** @param {string} selector */
  async click(selector, text = "") {
    await this.page.mouse.click(...(await this.middleOf(selector, text)));
  }

  /**
   * @param {[number, number]} from
   * @param {[number, number]} to
   */
  async drag(from, to) {
    await this.page.mouse.move(...from);
    await this.page.mouse.down();
    await this.page.mouse.move(...to, { steps: 3 });
    await this.page.mouse.up();
  }

  /**
   * @param {KeyInput} modifier
   * @param {KeyInput} key
   */
  async chord(modifier, key) {
    await this.page.keyboard.down(modifier);
    await this.page.keyboard.press(key);
    await this.page.keyboard.up(modifier);
  }

  /**
   * Puts a query in a box, and gives what the page says of the matches.
   * @param {string} query
   */
  async find(query, box = "#find") {
    /** @type {(input: Element, value: string) => void} */
    const enter = (input, value) => void Object.assign(input, { value }).dispatchEvent(new Event("input"));
    await this.page.$eval(box, enter, query);
    return this.text("#matches");
  }

  /** @param {string} selector */
  box(selector) {
    return this.page.$eval(selector, (it) => /** @type {DOMRect} */ (it.getBoundingClientRect().toJSON()));
  }

  back() {
    return this.page.evaluate(() => history.back());
  }

  /** What the clipboard holds. */
  async pasted() {
    await this.page.evaluate(() =>
      document.querySelector("#function header")?.appendChild(document.createElement("textarea")).focus(),
    );
    await this.page.$eval("textarea", (it) => it.addEventListener("keydown", (event) => event.stopPropagation()));
    await this.chord("Control", "v");
    return this.page.$eval("textarea", (it) => (it.remove(), it.value));
  }
}

/**
 * Opens the report of a source. The test fails if the page has an error or asks for anything.
 * @param {TestContext} context
 * @param {string} source
 * @param {object} options
 * @param {number} [options.width]
 * @param {(code: {address: number, text: string}[]) => string[]} [options.measure] Makes profiles of the instructions.
 */
export async function open(context, source, { width = 1280, measure } = {}) {
  writeFileSync(join(scratch, "row_sums.s"), source);
  gfxasm("as", "row_sums.s", "--mcpu", "gfx942", "-o", "row_sums.co");
  const listed = measure ? [...gfxasm("objdump", "-d", "row_sums.co").matchAll(/^\t(.*?) *\/\/ (\w+):/gm)] : [];
  const profiles = measure?.(listed.map(([, text, address]) => ({ address: parseInt(address, 16), text }))) ?? [];
  profiles.forEach((text, index) => writeFileSync(join(scratch, `${index}.profile`), text));
  const flags = profiles.map((_, index) => `--profile=${index}.profile`);
  gfxasm("report", "row_sums.co", "--source-dir", here, ...flags, "-o", "page.html");

  const [page, url] = [await browser.newPage(), pathToFileURL(join(scratch, "page.html")).href];
  /** @type {string[]} */
  const faults = [];
  await page.setViewport({ width, height: 800 });
  page.setDefaultTimeout(10_000);
  page.on("pageerror", (error) => void faults.push(String(error)));
  page.on("console", (message) => void faults.push(message.text()));
  page.on(
    "request",
    (request) => void (request.url() === url || request.url().startsWith("data:") || faults.push(request.url())),
  );
  context.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(url);
  const reader = new Reader(page);
  await reader.shows("body[data-shown]");
  return reader;
}
