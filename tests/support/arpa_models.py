"""Small n-gram models, as ARPA text and as a plain reference."""

import dataclasses
import functools
import math

import numpy as np

import tf_ctc_ops.numpy as ctc

SENTENCES = ["the cat sat", "the cat ran", "a cat sat", "the car ran", "the hat sat on a mat"]


@dataclasses.dataclass
class Ngrams:
    entries: dict  # From a tuple of words to its log10 probability and backoff.

    @functools.cached_property
    def order(self):
        return max(map(len, self.entries))

    def text(self):
        sections = [[g for g in self.entries if len(g) == n + 1] for n in range(self.order)]
        lines = ["\\data\\", *(f"ngram {n}={len(s)}" for n, s in enumerate(sections, 1))]
        for n, section in enumerate(sections, 1):
            lines += ["", f"\\{n}-grams:"]
            for ngram in section:
                score, backoff = self.entries[ngram]
                tail = f"\t{backoff:g}" if n < self.order else ""
                lines.append(f"{score:g}\t{' '.join(ngram)}{tail}")
        return "\n".join([*lines, "", "\\end\\", ""])

    def load(self, folder):
        return load(folder, self.text())

    def knows(self, word):
        return (word,) in self.entries

    def log10(self, context, word):
        if (*context, word) in self.entries:
            return self.entries[(*context, word)][0]
        return self.entries.get(context, (0, 0))[1] + self.log10(context[1:], word)

    def score(self, words):
        words = ["<s>", *(w if self.knows(w) else "<unk>" for w in words), "</s>"]
        contexts = (tuple(words[max(0, i - self.order + 1) : i]) for i in range(1, len(words)))
        return math.log(10) * sum(map(self.log10, contexts, words[1:]))

    def score_last(self, words):
        """Of the last word alone, in a sentence that starts with these."""
        *context, last = ["<s>", *(w if self.knows(w) else "<unk>" for w in words)]
        return math.log(10) * self.log10(tuple(context), last)


def load(folder, content, **options):
    path = folder / "model.arpa"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    try:
        return ctc.LanguageModel.from_file(path, **options)
    finally:
        path.unlink()


def ngrams_of(sentences=SENTENCES, order=3, seed=0):
    """The sentences' n-grams, with random scores that favour the longer ones."""
    rng = np.random.default_rng(seed)
    entries = {("<unk>",): (-3, 0), ("<s>",): (-99, -0.5 * (order > 1))}
    for sentence in sentences:
        words = ["<s>", *sentence.split(), "</s>"]
        for n in range(1, order + 1):
            for ngram in zip(*(words[i:] for i in range(n)), strict=False):
                continues = n < order and ngram[-1] != "</s>" and rng.random() < 0.8
                scores = rng.uniform(-2, -1) / n**2, rng.uniform(-1, 0) * continues
                entries.setdefault(ngram, tuple(round(x, 4) + 0.0 for x in scores))
    return Ngrams(entries)


def spoken(vocabulary, *frames, sure=12.0):
    """[1, T, C] logits. A frame is a token, "_" for the blank, or a dict of logits."""
    logits = np.full((1, len(frames), len(vocabulary)), -sure, np.float32)
    for row, frame in zip(logits[0], frames, strict=True):
        for token, value in ({frame: 0} if isinstance(frame, str) else frame).items():
            row[vocabulary.blank_index if token == "_" else vocabulary.tokens.index(token)] = value
    return logits


def babble(rng, vocabulary, batch, frames):
    """Logits like a speech model's: spikes with rivals, and sure blanks between them."""
    logits = 2.5 * rng.standard_normal((batch, frames, len(vocabulary))).astype(np.float32)
    logits[..., vocabulary.blank_index] += 20 * (rng.random((batch, frames)) < 0.5)
    return logits


def fields_of(out):
    names = ["text", "score", "acoustic_score", "lm_score", "tokens", "words"]
    names += [f"{u}_{part}" for u in ("token", "word") for part in ("start", "end", "confidence")]
    values = {name: getattr(out, name) for name in names}
    return {
        k: x.to_list() if hasattr(x, "to_list") else x.numpy().tolist() for k, x in values.items()
    }
