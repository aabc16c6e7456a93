// Moves values between JavaScript and tf_ctc.h, whose pointers have 32 bits here.

import createEngine from "./engine.js";

// These are the sizes of tf_ctc_span and tf_ctc_transcript.
const SPAN_BYTES = 24;
const TRANSCRIPT_BYTES = 44;
const FLOAT32 = 2n;

const encoder = new TextEncoder();
const utf8 = new TextDecoder("utf-8", { ignoreBOM: true });
const forgotten = new FinalizationRegistry((free) => free());
let engine, starting;

export async function start() {
  engine = await (starting ??= createEngine().catch((error) => {
    starting = undefined;
    throw error;
  }));
}

// Any call may move the memory, so no view of it outlives one.
const view = () => new DataView(engine.HEAPU8.buffer);
const textAt = (at, size) => utf8.decode(engine.HEAPU8.subarray(at, at + size));

function failure() {
  const at = engine._tf_ctc_last_error() >>> 0;
  return new Error(textAt(at, engine.HEAPU8.indexOf(0, at) - at));
}

/** Calls a function that returns a status. */
export function run(name, ...values) {
  if (engine[`_tf_ctc_${name}`](...values)) throw failure();
}

/** Calls a function that returns an object. */
export function make(name, ...values) {
  const address = engine[`_tf_ctc_${name}`](...values) >>> 0;
  if (!address) throw failure();
  return address;
}

/** Owns a decoder, a stream or an aligner. */
export class Handle {
  #kind;
  #address;
  #free;

  constructor(kind, address) {
    [this.#kind, this.#address, this.#free] = [kind, address, Handle.#closer(kind, address)];
    forgotten.register(this, this.#free, this);
  }

  static #closer(kind, address) {
    return () => engine[`_tf_ctc_${kind}_close`](address);
  }

  get address() {
    if (!this.#address) throw new Error(`this ${this.#kind} is closed`);
    return this.#address;
  }

  close() {
    if (forgotten.unregister(this)) this.#free();
    this.#address = 0;
  }
}

/** Copies a call's arguments into the engine's memory. */
class Arguments {
  addresses = [];

  bytes(array) {
    const at = array.byteLength < 2 ** 32 ? engine._malloc(array.byteLength || 1) >>> 0 : 0;
    if (!at) throw new RangeError(`there is no memory for ${array.byteLength} more bytes`);
    this.addresses.push(at);
    engine.HEAPU8.set(new Uint8Array(array.buffer, array.byteOffset, array.byteLength), at);
    return at;
  }

  text(text) {
    if (typeof text !== "string" || text.includes("\0")) {
      throw new TypeError(`expected a string without a NUL character, but got ${typeof text}`);
    }
    return this.bytes(encoder.encode(`${text}\0`));
  }

  texts(texts) {
    return this.bytes(Uint32Array.from(texts, (text) => this.text(text)));
  }

  /** Gives a tf_ctc_frames. */
  frames(logits, classes) {
    const values = logits?.dims ? logits.data : logits;
    if (values?.[Symbol.toStringTag] !== "Float32Array") {
      throw new TypeError("the logits must be a Float32Array, or a tensor that has one");
    }
    const shape = logits.dims ?? [values.length / classes, classes];
    const frames = shape.at(-2);
    if (!Number.isInteger(frames) || frames * shape.at(-1) !== values.length) {
      const found = logits.dims ? `the shape [${shape}]` : `${values.length} values`;
      throw new RangeError(`the logits have ${found}, which is not one row of ${classes} classes`);
    }
    const fields = [this.bytes(values), frames, shape.at(-1), FLOAT32];
    return this.bytes(BigInt64Array.from(fields, BigInt));
  }

  /** Gives a tf_ctc_text. */
  transcript(parts, areSentences) {
    return this.bytes(Uint32Array.of(this.texts(parts), parts.length, +areSentences, 0, 0, 0));
  }
}

export function withArguments(work) {
  const given = new Arguments();
  try {
    return work(given);
  } finally {
    for (const address of given.addresses) engine._free(address);
  }
}

export function describe(decoder) {
  return withArguments((given) => {
    const at = given.bytes(new Uint8Array(24));
    run("decoder_describe", decoder, at);
    const [classes, , topPaths] = new Int32Array(engine.HEAPU8.buffer, at, 3);
    const [lmWeight, wordBonus, unknownPenalty] = new Float32Array(engine.HEAPU8.buffer, at + 12, 3);
    return { classes, topPaths, lmWeight, wordBonus, unknownPenalty };
  });
}

function spansAt(memory, at) {
  const [first, count] = [memory.getUint32(at, true), memory.getUint32(at + 4, true)];
  const spans = [];
  for (let item = first; spans.length < count; item += SPAN_BYTES) {
    const [start, id] = [memory.getInt32(item + 8, true), memory.getInt32(item + 20, true)];
    const span = {
      text: textAt(memory.getUint32(item, true), memory.getUint32(item + 4, true)),
      start: start < 0 ? null : start,
      end: start < 0 ? null : memory.getInt32(item + 12, true),
      confidence: memory.getFloat32(item + 16, true),
    };
    if (id >= 0) span.id = id;
    spans.push(span);
  }
  return spans;
}

function reading(result, read) {
  try {
    return read(view());
  } finally {
    engine._tf_ctc_result_free(result);
  }
}

/** Reads a result, and frees it. */
export function takeTranscript(result, paths) {
  const first = make("result_transcripts", result);
  const [best, ...others] = reading(result, (memory) =>
    Array.from({ length: paths }, (_, path) => {
      const at = first + path * TRANSCRIPT_BYTES;
      return {
        text: textAt(memory.getUint32(at, true), memory.getUint32(at + 4, true)),
        score: memory.getFloat32(at + 8, true),
        acousticScore: memory.getFloat32(at + 12, true),
        lmScore: memory.getFloat32(at + 16, true),
        confidence: memory.getFloat32(at + 20, true),
        trailingBlanks: memory.getInt32(at + 24, true),
        words: spansAt(memory, at + 28),
        tokens: spansAt(memory, at + 36),
        alternatives: [],
      };
    }),
  );
  best.alternatives = others.filter((other) => other.score > -Infinity);
  return best;
}

/** Reads a result, and frees it. */
export function takeAlignment(result) {
  const at = make("result_alignments", result);
  const tokens = make("result_aligned_tokens", result);
  return reading(result, (memory) => ({
    words: spansAt(memory, at),
    sentences: spansAt(memory, at + 8),
    extra: spansAt(memory, at + 16),
    tokens: spansAt(memory, tokens),
  }));
}

export function takeHits(result) {
  const at = make("result_hits", result);
  return reading(result, (memory) => spansAt(memory, at)).map(({ id, ...hit }) => hit);
}
