"""The CTC functions of `tf.compat.v1.nn`."""

from typing import Any

import tensorflow as tf

from tf_ctc_ops._tensorflow import checks
from tf_ctc_ops._tensorflow.checks import TensorLike
from tf_ctc_ops._tensorflow.labels import functions as search_functions
from tf_ctc_ops._tensorflow.loss import functions as loss_functions
from tf_ctc_ops._tensorflow.loss.options import LossOptions

__all__ = [
    "collapse_repeated",
    "ctc_beam_search_decoder",
    "ctc_beam_search_decoder_v2",
    "ctc_greedy_decoder",
    "ctc_loss",
    "ctc_loss_v2",
    "ctc_unique_labels",
]

collapse_repeated = tf.nn.collapse_repeated
ctc_beam_search_decoder_v2 = search_functions.ctc_beam_search_decoder
ctc_greedy_decoder = search_functions.ctc_greedy_decoder
ctc_loss_v2 = loss_functions.ctc_loss
ctc_unique_labels = tf.nn.ctc_unique_labels


@checks.entry_point
def ctc_loss(
    labels: Any,
    inputs: TensorLike | None = None,
    sequence_length: TensorLike | None = None,
    preprocess_collapse_repeated: bool = False,
    ctc_merge_repeated: bool = True,
    ignore_longer_outputs_than_inputs: bool = False,
    time_major: bool = True,
    logits: TensorLike | None = None,
) -> tf.Tensor:
    """Computes the CTC loss with the last class as the blank.

    Args:
        labels: a `[B, L]` `SparseTensor`, or any form that `tf_ctc_ops.ctc_loss` takes.
            Trailing labels at or past the blank are padding.
        inputs: `[T, B, C]` logits.
        sequence_length: `[B]`; T if left out.
        preprocess_collapse_repeated: merges runs of one label before anything else.
        ctc_merge_repeated: if false, each frame of a class is a label of its own.
        ignore_longer_outputs_than_inputs: gives every row without an alignment a loss of 0.
            Without it, more labels than frames raise, and other such rows give inf.
        time_major: if false, `inputs` is `[B, T, C]`.
        logits: another name for `inputs`.

    Returns:
        `[B]` losses.
    """
    if (inputs is None) == (logits is None):
        raise ValueError("give exactly one of `inputs` and `logits`")
    options = LossOptions(
        on_infeasible="zero" if ignore_longer_outputs_than_inputs else "error_if_longer",
        merge_repeated=bool(ctc_merge_repeated),
        collapse_repeated=bool(preprocess_collapse_repeated),
        drop_trailing_blanks=True,
    )
    with tf.name_scope("ctc_loss"):
        frames = logits if inputs is None else inputs
        return loss_functions.loss_and_lattice(
            labels,
            frames,
            None,
            sequence_length,
            time_major,
            -1,
            "logits",
            "auto",
            options,
        )[0]


@checks.entry_point
def ctc_beam_search_decoder(
    inputs: TensorLike,
    sequence_length: TensorLike,
    beam_width: int = 100,
    top_paths: int = 1,
    merge_repeated: bool = True,
) -> tuple[list[tf.SparseTensor], tf.Tensor]:
    """Runs `tf_ctc_ops.ctc_beam_search_decoder` with the last class as the blank.

    `merge_repeated` collapses repeats in the finished output, as TensorFlow's does, so real
    double letters are lost. The scores do not change.
    """
    options = checks.beam_options(beam_width, top_paths, None, None)
    return search_functions.beam_search(
        inputs, sequence_length, None, merge_repeated=bool(merge_repeated), **options
    )
