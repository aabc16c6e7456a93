/** A word, a sentence or extra speech. Times are frames, the end exclusive, or null if unspoken. */
export interface Span<Time = number> {
  text: string;
  start: Time;
  end: Time;
  confidence: number;
}

export interface Token extends Span {
  id: number;
}

export interface Transcript {
  text: string;
  score: number;
  acousticScore: number;
  lmScore: number;
  /** The probability that the whole text is right. */
  confidence: number;
  trailingBlanks: number;
  words: Span[];
  tokens: Token[];
  /** The decoder's other `top_paths`, best first. */
  alternatives: Transcript[];
}

export interface Alignment {
  words: Span<number | null>[];
  sentences: Span<number | null>[];
  /** The stretches of speech that the text lacks. */
  extra: Span[];
  /** The tokens of the words that were spoken. */
  tokens: Token[];
}

/**
 * One utterance's logits, log-probabilities or probabilities, frame after frame. A tensor of
 * ONNX Runtime will do, with the shape `[frames, classes]` or `[1, frames, classes]`.
 */
export type Logits = Float32Array | { data: unknown; dims: readonly number[] };

/** These take the place of what the decoder was saved with. */
export interface Settings {
  lmWeight?: number;
  wordBonus?: number;
  unknownPenalty?: number;
  /** Words and phrases, or their boosts in nats. */
  hotwords?: readonly string[] | Readonly<Record<string, number>>;
  /** A regular expression in Python's syntax that the whole text must match, or whole texts. */
  pattern?: string | readonly string[];
}

export class Decoder {
  private constructor();
  /** Takes the content of a file that `Decoder.save` has written in Python. */
  static load(file: ArrayBuffer | ArrayBufferView): Promise<Decoder>;
  /** The number of values in a frame. */
  readonly classes: number;
  decode(logits: Logits, settings?: Settings): Transcript;
  stream(settings?: Settings): Stream;
  /** The text is as a person wrote it, or already cut into sentences. */
  align(logits: Logits, text: string | readonly string[]): Alignment;
  /** Every place where a word or phrase occurs, in time order. `minConfidence` is 0.5 by default. */
  find(
    logits: Logits,
    phrases: string | readonly string[],
    options?: { minConfidence?: number },
  ): Span[];
  /** Frees the memory now, and not only at a garbage collection. Open streams go on. */
  close(): void;
}

export class Stream {
  private constructor();
  /** Settings hold from then on. */
  step(chunk: Logits, settings?: Settings): void;
  /** Takes out the words on which all hypotheses agree or, with `force`, the best one whole. */
  commit(options?: { force?: boolean }): Transcript;
  /** Unless `final`, the last word and the sentence may go on. */
  result(options?: { final?: boolean }): Transcript;
  close(): void;
}
