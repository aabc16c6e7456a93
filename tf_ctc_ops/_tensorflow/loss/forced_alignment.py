"""Forced alignment, and its words."""

from typing import Any, NamedTuple

import tensorflow as tf

from tf_ctc_ops._tensorflow import backends, checks
from tf_ctc_ops._tensorflow.checks import TensorLike
from tf_ctc_ops._tensorflow.library import ops
from tf_ctc_ops._tensorflow.loss.inputs import make_lattice
from tf_ctc_ops.numpy import Vocabulary


class Alignment(NamedTuple):
    path: tf.Tensor
    start: tf.Tensor
    end: tf.Tensor
    confidence: tf.Tensor
    log_prob: tf.Tensor


class AlignedWords(NamedTuple):
    words: tf.RaggedTensor
    start: tf.RaggedTensor
    end: tf.RaggedTensor
    confidence: tf.RaggedTensor


@checks.entry_point
def ctc_forced_align(
    labels: Any,
    logits: TensorLike,
    label_length: TensorLike | None = None,
    logit_length: TensorLike | None = None,
    logits_time_major: bool = True,
    blank_index: int | None = None,
    *,
    input_kind: str = "logits",
) -> Alignment:
    """Finds the likeliest path that gives the labels. The arguments are those of `ctc_loss`.

    Of equally likely paths, it is the one that is furthest along at every frame: labels start and
    end as early as they can. The results have no derivative.

    >>> alignment = ctc_forced_align([[1, 2]], 5 * tf.one_hot([[0], [1], [1], [2]], 3))
    >>> alignment.path.numpy().tolist(), alignment.end.numpy().tolist()
    ([[0, 1, 1, 2]], [[3, 4]])

    Returns:
        A named tuple of `path` `[B, T]`, each frame's class; `start` and `end` `[B, L]`, each
        label's frames, the end exclusive; `confidence` `[B, L]`, its mean probability in them; and
        the path's `log_prob` `[B]`. Padding is -1, with a confidence of 0. So is a whole row
        without an alignment, whose `log_prob` is -inf, and one with bad values, whose is NaN.
    """
    checks.check_choice("input_kind", input_kind, checks.INPUT_KINDS)
    with tf.name_scope("ctc_forced_align"):
        lattice = make_lattice(
            labels, logits, label_length, logit_length, logits_time_major, blank_index, input_kind
        )
        scores = checks.accumulator_type(lattice.logits.dtype)
        with backends.kernel_placement():
            return Alignment(*ops.tf_ctc_forced_align(**lattice._asdict(), Tscores=scores))


@checks.entry_point
def aligned_words(alignment: Alignment, vocabulary: Vocabulary) -> AlignedWords:
    """Groups the labels of `ctc_forced_align` into words, as `Decoder` does.

    >>> vocabulary = Vocabulary("ab ", add_blank=True)
    >>> logits = 5 * tf.one_hot([[1], [2], [3], [0], [1]], 4)
    >>> found = aligned_words(ctc_forced_align(vocabulary.encode(["ab a"]), logits), vocabulary)
    >>> found.words.to_list(), found.start.to_list(), found.end.to_list()
    ([[b'ab', b'a']], [[0, 4]], [[2, 5]])

    Returns:
        A named tuple of ragged `[B, None]` `words`, `start`, `end` and `confidence`.

    Raises:
        tf.errors.InvalidArgumentError: if the alignment's blank is not the vocabulary's.
    """
    vocabulary = Vocabulary._of(vocabulary)
    words, splits, *times = ops.tf_ctc_aligned_words(
        alignment.path,
        alignment.start,
        alignment.end,
        tf.cast(alignment.confidence, tf.float32),
        vocabulary._spellings(),
        blank_index=vocabulary.blank_index,
    )
    return AlignedWords(
        *(tf.RaggedTensor.from_row_splits(x, splits, validate=False) for x in (words, *times))
    )
