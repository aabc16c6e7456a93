"""Made-up emissions of spoken words, with the frames at which each is spoken."""

import string

import numpy as np

import tf_ctc_ops.numpy as ctc

LETTERS = ctc.Vocabulary("|'" + string.ascii_uppercase, add_blank=True)


def speak(text, vocabulary=LETTERS, noise=0.0, seed=0):
    """Each token takes one frame and is followed by two blanks. A "_" is a second of silence.

    Returns `[T, C]` logits and each word's start and end.
    """
    blank, separator = vocabulary.blank_index, vocabulary.word_separator
    path, spans = [blank] * 2, []
    for word in text.split():
        if word == "_":
            path += [blank] * 50
            continue
        start = len(path)
        tokens = [vocabulary.tokens.index(x) for x in (word.split("+") if "+" in word else [])]
        for token in tokens or vocabulary.encode(word):
            path += [token, blank, blank]
        spans.append((start, len(path) - 2))
        path += [vocabulary.tokens.index(separator), blank] if separator else []
    logits = 12 * np.eye(len(vocabulary), dtype=np.float32)[path]
    return logits + noise * np.random.default_rng(seed).standard_normal(logits.shape, "f"), spans


def random_sentences(rng, count):
    def word():
        return "".join(rng.choice(list(string.ascii_uppercase), rng.integers(2, 8)))

    return [" ".join(word() for _ in range(rng.integers(4, 12))) for _ in range(count)]
