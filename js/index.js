// The decoder, its streams and the aligner. index.d.ts describes them.

import {
  Handle,
  describe,
  make,
  run,
  start,
  takeAlignment,
  takeHits,
  takeTranscript,
  withArguments,
} from "./binding.js";

const WEIGHTS = ["lmWeight", "wordBonus", "unknownPenalty"];
const SETTINGS = [...WEIGHTS, "hotwords", "pattern"];

function hotwordArguments(hotwords, given) {
  if (Array.isArray(hotwords)) return [given.texts(hotwords), 0, hotwords.length];
  const boosts = Object.values(hotwords);
  if (hotwords.constructor !== Object || !boosts.every(Number.isFinite)) {
    throw new TypeError("hotwords must be a list of phrases, or an object of their boosts");
  }
  return [given.texts(Object.keys(hotwords)), given.bytes(Float32Array.from(boosts)), boosts.length];
}

/** Gives a new handle, which shares the language model. */
function withSettings(handle, settings) {
  const unknown = Object.keys(settings).find((name) => !SETTINGS.includes(name));
  if (unknown) throw new TypeError(`there is no setting ${unknown}; use ${SETTINGS.join(", ")}`);
  const { hotwords, pattern } = settings;
  if (pattern != null && typeof pattern !== "string" && !Array.isArray(pattern)) {
    throw new TypeError("pattern must be a string in Python's syntax, or a list of whole texts");
  }
  const own = describe(handle.address);
  const weights = WEIGHTS.map((name) => settings[name] ?? own[name]);
  let changed = new Handle("decoder", make("decoder_with_weights", handle.address, ...weights));
  const change = (name, argumentsOf) => {
    const earlier = changed;
    try {
      const address = withArguments((given) => make(name, earlier.address, ...argumentsOf(given)));
      changed = new Handle("decoder", address);
    } finally {
      earlier.close();
    }
  };
  if (hotwords != null) change("decoder_with_hotwords", (given) => hotwordArguments(hotwords, given));
  if (typeof pattern === "string") {
    change("decoder_with_pattern", (given) => [given.text(pattern)]);
  } else if (pattern != null) {
    change("decoder_with_texts", (given) => [given.texts(pattern), pattern.length]);
  }
  return changed;
}

export class Decoder {
  #handle;
  #aligner;
  #topPaths;

  constructor(handle) {
    if (!(handle instanceof Handle)) throw new TypeError("use await Decoder.load(bytes)");
    this.#handle = handle;
    ({ classes: this.classes, topPaths: this.#topPaths } = describe(handle.address));
  }

  static async load(file) {
    const isBuffer = /ArrayBuffer$/.test(file?.[Symbol.toStringTag]);
    if (!isBuffer && !ArrayBuffer.isView(file)) {
      throw new TypeError("load takes a file's bytes, as from (await fetch(url)).arrayBuffer()");
    }
    await start();
    const bytes = isBuffer ? new Uint8Array(file) : file;
    const open = (given) => make("decoder_open_bytes", given.bytes(bytes), bytes.byteLength);
    return new Decoder(new Handle("decoder", withArguments(open)));
  }

  decode(logits, settings) {
    const handle = settings ? withSettings(this.#handle, settings) : this.#handle;
    try {
      return withArguments((given) => {
        const decoders = given.bytes(Uint32Array.of(handle.address));
        const result = make("decode_batch", decoders, given.frames(logits, this.classes), 1, 0);
        return takeTranscript(result, this.#topPaths);
      });
    } finally {
      if (settings) handle.close();
    }
  }

  stream(settings = {}) {
    return new Stream(withSettings(this.#handle, settings));
  }

  #alignerAddress() {
    this.#aligner ??= new Handle("aligner", make("aligner_open", this.#handle.address));
    return this.#aligner.address;
  }

  align(logits, text) {
    const aligner = this.#alignerAddress();
    return withArguments((given) => {
      const areSentences = Array.isArray(text);
      const written = given.transcript(areSentences ? text : [text], areSentences);
      const frames = given.frames(logits, this.classes);
      return takeAlignment(make("align_batch", aligner, frames, written, 1, 0));
    });
  }

  find(logits, phrases, { minConfidence = 0.5 } = {}) {
    const aligner = this.#alignerAddress();
    const listed = typeof phrases === "string" ? [phrases] : [...new Set(phrases)];
    return withArguments((given) => {
      const [frames, texts] = [given.frames(logits, this.classes), given.texts(listed)];
      return takeHits(make("find_batch", aligner, frames, 1, texts, listed.length, minConfidence, 0));
    });
  }

  close() {
    this.#handle.close();
    this.#aligner?.close();
  }
}

export class Stream {
  #decoder;
  #facts;
  #handle;

  constructor(decoder) {
    if (!(decoder instanceof Handle)) throw new TypeError("use decoder.stream()");
    [this.#decoder, this.#facts] = [decoder, describe(decoder.address)];
    this.#handle = new Handle("stream", make("stream_open", 0, 0));
  }

  step(chunk, settings) {
    const stream = this.#handle.address;
    let spare = settings && withSettings(this.#decoder, settings);
    try {
      withArguments((given) => {
        const frames = given.frames(chunk, this.#facts.classes);
        run("stream_step", stream, (spare ?? this.#decoder).address, frames, 0);
      });
      // A step that fails leaves the settings as they were.
      if (spare) [this.#decoder, spare] = [spare, this.#decoder];
    } finally {
      spare?.close();
    }
  }

  commit({ force = false } = {}) {
    const result = make("stream_commit", this.#handle.address, this.#decoder.address, +force);
    return takeTranscript(result, 1);
  }

  result({ final = true } = {}) {
    const result = make("stream_result", this.#handle.address, this.#decoder.address, +final);
    return takeTranscript(result, this.#facts.topPaths);
  }

  close() {
    this.#handle.close();
    this.#decoder.close();
  }
}
