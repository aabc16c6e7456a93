"""TensorFlow's text classes, which take and give the plain values of `tf_ctc_ops.numpy`."""

import contextlib

import numpy as np
import tensorflow as tf

import tf_ctc_ops as ctc


@contextlib.contextmanager
def _raising_value_errors():
    try:
        yield
    except tf.errors.InvalidArgumentError as error:
        raise ValueError(error.message) from error


def _is_one_row(logits):
    return getattr(logits, "ndim", None) == 2


class Vocabulary(ctc.Vocabulary):
    @_raising_value_errors()
    def encode(self, texts):
        ids = super().encode(texts)
        return ids.numpy() if isinstance(ids, tf.Tensor) else [row.numpy() for row in ids]

    def decode(self, ids):
        texts = super().decode(ids).numpy()
        return texts.decode() if isinstance(texts, bytes) else [x.decode() for x in texts]


class LanguageModel(ctc.LanguageModel):
    def score(self, texts):
        return np.asarray(super().score(texts))


class Decoder(ctc.Decoder):
    @_raising_value_errors()
    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)

    @_raising_value_errors()
    def __call__(self, logits, lengths=None, **settings):
        if _is_one_row(logits):
            return self([logits], lengths, **settings)[0]
        return super().__call__(logits, lengths, **settings).to_list()


class Aligner(ctc.Aligner):
    @_raising_value_errors()
    def __call__(self, logits, texts, lengths=None):
        if _is_one_row(logits):
            return self([logits], [texts], lengths)[0]
        return super().__call__(logits, texts, lengths).to_list()
