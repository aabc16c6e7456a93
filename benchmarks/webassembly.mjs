// Decodes the set that webassembly.py has written, once for each line of its input.

import { openSync, readFileSync, readSync } from "node:fs";
import { createInterface } from "node:readline";

import { Decoder } from "../js/index.js";

const decoder = await Decoder.load(readFileSync("decoder.ctc"));
const file = openSync("frames");
const rows = JSON.parse(readFileSync("lengths.json")).map((frames) => {
  const row = new Float32Array(frames * decoder.classes);
  readSync(file, row);
  return row;
});
for await (const _ of createInterface(process.stdin)) {
  const begin = performance.now();
  const texts = rows.map((row) => decoder.decode(row).text);
  console.log(JSON.stringify([(performance.now() - begin) / 1000, texts]));
}
