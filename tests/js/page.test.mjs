// Drives examples/onnx/index.html in headless Chromium. tools/check_installs.sh prepares the
// working directory as the docs do.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { extname, join } from "node:path";
import { after, test } from "node:test";

import { chromium } from "playwright-core";

const TYPES = { ".html": "text/html", ".js": "text/javascript", ".mjs": "text/javascript", ".wasm": "application/wasm" };
const server = createServer(async (request, response) => {
  const path = join(".", new URL(request.url, "http://localhost").pathname);
  const content = await readFile(path).catch(() => null);
  response.writeHead(content ? 200 : 404, { "Content-Type": TYPES[extname(path)] ?? "" }).end(content);
});
await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
after(() => Promise.all([browser.close(), server.close()]));

const page = await browser.newPage({ viewport: { width: 900, height: 480 } });
await page.goto(`http://127.0.0.1:${server.address().port}/index.html`);
const finished = async () => {
  await page.getByText(/^(Done|Failed)/).waitFor();
  return page.textContent("#status");
};

test("it reads the sample as the C program does, and shades each word", async () => {
  assert.equal(await finished(), "Done.");
  await page.screenshot({ path: "screenshot.png" });
  const [expected] = (await readFile("read_line.txt", "utf-8")).split("\n");
  assert.equal(await page.textContent("#with"), expected);
  assert.notEqual(await page.textContent("#without"), expected);
  const shades = await page.$$eval("#with span", (words) => words.map((x) => x.style.background));
  assert(shades.length === expected.split(" ").length && new Set(shades).size > 1);
});

test("what is read stays text", async () => {
  const other = await browser.newPage();
  await other.setContent('<span style="font: 32px serif; padding: 6px">a &lt;b&gt;big&lt;/b&gt; dog</span>');
  const buffer = await other.locator("span").screenshot();
  await page.setInputFiles("input", { name: "line.png", mimeType: "image/png", buffer });
  assert.equal(await finished(), "Done.");
  assert.match(await page.textContent("#without"), /<b>big/);
  assert.equal(await page.locator("output b").count(), 0);
});

test("a file that is no picture gives a message", async () => {
  await page.setInputFiles("input", { name: "a.png", mimeType: "image/png", buffer: Buffer.from("text") });
  assert.match(await finished(), /^Failed/);
});
