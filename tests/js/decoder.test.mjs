// Tests the packed module. tools/check_installs.sh installs it beside a copy of this file.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { gzipSync } from "node:zlib";

import { Decoder } from "tf-ctc-ops";

const file = readFileSync("cats.ctc");
const decoder = await Decoder.load(file);
// The model slightly prefers "a kat" to "a cat".
const logits = new Float32Array(36);
[2, 1, 4, 0, 2, 5].forEach((c, t) => (logits[6 * t + c] = 9));
logits[15] = 8;

test("it is at most 1 MB gzipped", () => {
  const names = ["index.js", "binding.js", "engine.js"];
  const sizes = names.map((name) => gzipSync(readFileSync(`node_modules/tf-ctc-ops/${name}`)).length);
  assert(sizes.reduce((sum, size) => sum + size) <= 1e6);
});

test("a result has words, times and alternatives", () => {
  const out = decoder.decode(logits);
  assert.deepEqual([out.text, out.alternatives[0].text], ["a cat", "a kat"]);
  assert.deepEqual(out.words.map((word) => [word.start, word.end]), [[0, 1], [2, 6]]);
  assert.deepEqual(out.tokens.map((token) => token.id), [2, 1, 3, 2, 5]);
  assert(Math.abs(out.acousticScore + 1.3167) < 1e-3 && out.confidence > 0 && out.confidence < 1);
  assert.deepEqual(decoder.decode({ data: logits, dims: [1, 6, 6] }), out);
  assert.equal(decoder.decode(new Float32Array()).text, "");
});

test("settings hold for one call", () => {
  for (const settings of [
    { lmWeight: 0 },
    { hotwords: ["kat"] },
    { hotwords: { cat: -9 } },
    { pattern: "a k.*" },
    { pattern: ["a kat", "a c.t"] },
    { pattern: ["a kat", "a c+at"] },
    { pattern: [" A  Kät!", "a"] },
  ]) {
    assert.equal(decoder.decode(logits, settings).text, "a kat");
  }
  assert.equal(decoder.decode(logits).text, "a cat");
});

test("a stream gives what a call does, and outlives its decoder", async () => {
  const own = await Decoder.load(new Uint8Array(file).buffer);
  const stream = own.stream({ hotwords: ["kat"] });
  own.close();
  assert.throws(() => own.decode(logits), /decoder is closed/);
  stream.step(logits.subarray(0, 12));
  assert.throws(() => stream.step(logits.subarray(0, 5), { hotwords: [] }), /5 values/);
  stream.step(logits.subarray(12));
  assert.deepEqual(stream.result(), decoder.decode(logits, { hotwords: ["kat"] }));
  assert.equal(stream.commit({ force: true }).text, "a kat");
  stream.close();
  stream.close();
});

test("it finds a word that it would not decode", () => {
  const hits = decoder.find(logits, ["Cat", "tack"]);
  assert.deepEqual(hits.map((x) => [x.text, x.start, x.end]), [["Cat", 2, 6]]);
  assert.deepEqual(decoder.find(logits, "cat", { minConfidence: 0.9999 }), []);
  assert.throws(() => decoder.find(logits, "cat", { minConfidence: 2 }), /between 0 and 1/);
});

test("it aligns a text or its sentences", () => {
  const { words } = decoder.align(logits, "ZOË: A cat!");
  assert.deepEqual(words.map((word) => [word.text, word.start]), [["ZOË:", null], ["A", 0], ["cat!", 2]]);
  assert.equal(decoder.align(logits, ["A", "cat"]).sentences.length, 2);
  const { tokens } = decoder.align(logits, "A cat");
  assert.equal(tokens.map((token) => token.text).join(""), "acat");
});

test("results stay right when the memory grows", () => {
  const long = new Float32Array(6e6).map((_, i) => (i % 6 === 0 ? 30 : 0));
  long.set(logits, long.length - logits.length);
  assert.equal(decoder.decode(long).words[1].end, 1e6);
});

test("errors name their cause, and leave the engine working", async () => {
  await assert.rejects(Decoder.load("cats.ctc"), /a file's bytes/);
  await assert.rejects(Decoder.load(file.subarray(0, -8)), /truncated or damaged/);
  assert.throws(() => decoder.decode([...logits]), /Float32Array/);
  assert.throws(() => decoder.decode({ data: logits, dims: [9, 4] }), /4 classes/);
  assert.throws(() => decoder.decode({ data: logits, dims: [2, 3, 6] }), /not one row/);
  assert.throws(() => decoder.decode(logits, { lm_weight: 0 }), /no setting lm_weight/);
  assert.throws(() => decoder.decode(logits, { hotwords: "kat" }), /list of phrases/);
  assert.throws(() => decoder.decode(logits, { pattern: /a/ }), /Python's syntax/);
  assert.throws(() => decoder.decode(logits, { pattern: [] }), /list is empty/);
  assert.throws(() => decoder.decode(logits, { pattern: "(a)\\1" }), /back-reference/);
  assert.throws(() => decoder.decode(logits, { pattern: "(".repeat(999) }), /nested too deeply/);
  assert.equal(decoder.decode(logits).text, "a cat");
});
