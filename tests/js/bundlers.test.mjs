// Bundles the packed module with no configuration, and runs each bundle in Chromium.
// tools/check_installs.sh installs the bundlers beside a copy of this file.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { test } from "node:test";

import { chromium } from "playwright-core";

const file = JSON.stringify([...readFileSync("cats.ctc")]);
mkdirSync("app", { recursive: true });
writeFileSync("app/index.html", '<script type="module" src="./main.js"></script>');
writeFileSync(
  "app/main.js",
  `import { Decoder } from "tf-ctc-ops";
  const logits = new Float32Array(36);
  [2, 1, 3, 0, 2, 5].forEach((c, t) => (logits[6 * t + c] = 9));
  Decoder.load(Uint8Array.from(${file})).then(
    (decoder) => (document.title = decoder.decode(logits).text),
    (error) => (document.title = String(error)),
  );`,
);

const COMMANDS = {
  webpack: "webpack --mode production --entry ./app/main.js --output-path bundles/webpack",
  esbuild: "esbuild app/main.js --bundle --minify --format=esm --outdir=bundles/esbuild",
  vite: "vite build app --assetsDir . --outDir ../bundles/vite --emptyOutDir",
};

for (const [name, command] of Object.entries(COMMANDS)) {
  test(`a bundle of ${name} decodes`, async (context) => {
    execFileSync("npx", command.split(" "));
    const scripts = readdirSync(`bundles/${name}`).filter((x) => x !== "index.html");
    assert.equal(scripts.length, 1);
    const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
    context.after(() => browser.close());
    const page = await browser.newPage();
    await page.addScriptTag({ path: `bundles/${name}/${scripts[0]}`, type: "module" });
    await page.waitForFunction(() => document.title);
    assert.equal(await page.title(), "a cat");
  });
}
