"""The CTC loss and its posteriors."""

from typing import Any

import tensorflow as tf

from tf_ctc_ops._tensorflow import backends, checks
from tf_ctc_ops._tensorflow.checks import TensorLike
from tf_ctc_ops._tensorflow.library import ops
from tf_ctc_ops._tensorflow.loss import derivatives, portable
from tf_ctc_ops._tensorflow.loss.inputs import Lattice, make_lattice
from tf_ctc_ops._tensorflow.loss.options import LossOptions


def loss_and_lattice(
    labels: Any,
    logits: TensorLike,
    label_length: TensorLike | None,
    logit_length: TensorLike | None,
    time_major: bool,
    blank_index: int | None,
    input_kind: str,
    backend: str,
    options: LossOptions,
) -> tuple[tf.Tensor, Lattice]:
    """Computes the losses for every public form, and also returns the checked arguments."""
    is_portable = backends.is_portable(backend)
    lattice = make_lattice(
        labels,
        logits,
        label_length,
        logit_length,
        time_major,
        blank_index,
        input_kind,
        is_portable,
        whole_labels=options.collapse_repeated or options.drop_trailing_blanks,
    )
    return (portable.loss if is_portable else derivatives.loss)(lattice, options), lattice


@checks.entry_point
def ctc_loss(
    labels: Any,
    logits: TensorLike,
    label_length: TensorLike | None = None,
    logit_length: TensorLike | None = None,
    logits_time_major: bool = True,
    unique: Any = None,
    blank_index: int | None = None,
    name: str | None = None,
    *,
    input_kind: str = "logits",
    on_infeasible: str = "inf",
    norm_by_times: bool = False,
    delay_penalty: float = 0.0,
    backend: str = "auto",
) -> tf.Tensor:
    """Computes the CTC loss (Graves et al., 2006), in place of `tf.nn.ctc_loss`.

    A row's loss is `-log sum_path prod_t p[t, path[t]]`, over the paths that give its labels
    once repeats are merged and blanks removed. Padding is never read. The native back end has a
    second derivative.

    >>> logits = tf.zeros([2, 1, 3])  # 3 of the 9 paths give the label.
    >>> round(float(ctc_loss([[1]], logits)[0]), 4)
    1.0986

    Args:
        labels: `[B, L]` integers; dense, a `SparseTensor` or a `RaggedTensor`.
        logits: `[T, B, C]`; float16, bfloat16, float32 or float64.
        label_length: `[B]`; ignored for sparse labels. Without it, trailing dense labels that
            are negative or the blank are padding.
        logit_length: `[B]`; T if left out.
        logits_time_major: if false, `logits` is `[B, T, C]`. Neither layout is copied.
        unique: ignored.
        blank_index: 0 by default, and required for sparse labels. Negative values count from
            the end.
        name: a name scope.
        input_kind: `"logits"` applies the softmax. `"log_probs"` and `"probs"` are taken as
            given, and the gradient is the true derivative by them.
        on_infeasible: the loss of a row without an alignment, `"inf"` or `"zero"`, with a zero
            gradient either way; or `"error"`.
        norm_by_times: divides each row's gradient, and not its loss, by its frame count.
        delay_penalty: favours early labels, as in k2. Each label adds
            `delay_penalty * (frames // 2 - its first frame)` to its path's log-probability, so the
            loss can be negative.
        backend: `"native"` uses this package's kernels, and `"portable"` only stock ops, which is
            slower but runs anywhere. `"auto"` is native unless XLA would find no kernel.

    Returns:
        `[B]` losses in the dtype of `logits`; NaN for a row with NaN or +inf in a real frame.

    Raises:
        tf.errors.InvalidArgumentError: for bad labels, lengths or batch sizes.
        ValueError, TypeError: for a wrong rank, dtype or option.
    """
    checks.check_choice("input_kind", input_kind, checks.INPUT_KINDS)
    options = LossOptions.checked(on_infeasible, norm_by_times, delay_penalty)
    with tf.name_scope(name or "ctc_loss"):
        return loss_and_lattice(
            labels,
            logits,
            label_length,
            logit_length,
            logits_time_major,
            blank_index,
            input_kind,
            backend,
            options,
        )[0]


@checks.entry_point
def ctc_posteriors(
    labels: Any,
    logits: TensorLike,
    label_length: TensorLike | None = None,
    logit_length: TensorLike | None = None,
    logits_time_major: bool = True,
    blank_index: int | None = None,
    *,
    input_kind: str = "logits",
) -> tf.Tensor:
    """Computes the probability that each frame emits each class, given the labels.

    The arguments are those of `ctc_loss`. The result has no derivative: to train on it as a
    target, wrap it in `tf.stop_gradient`.

    >>> ctc_posteriors([[1]], tf.zeros([1, 1, 3])).numpy().tolist()
    [[[0.0, 1.0, 0.0]]]

    Returns:
        A tensor like `logits`, with zeros on padding and on infeasible rows.
    """
    checks.check_choice("input_kind", input_kind, checks.INPUT_KINDS)
    with tf.name_scope("ctc_posteriors"):
        lattice = make_lattice(
            labels, logits, label_length, logit_length, logits_time_major, blank_index, input_kind
        )
        with backends.kernel_placement():
            return ops.tf_ctc_posteriors(**lattice._asdict())
