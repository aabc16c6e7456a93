"""Translates the arguments of `optax.ctc_loss` for our handlers."""

import operator

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from tf_ctc_ops._base import arguments, native
from tf_ctc_ops.jax import _handlers


def ctc_loss(
    logits: ArrayLike,
    logit_paddings: ArrayLike,
    labels: ArrayLike,
    label_paddings: ArrayLike,
    *,
    blank_id: int = 0,
    log_epsilon: ArrayLike = -1e5,
    input_kind: str = "logits",
) -> Array:
    """Computes the CTC loss, in place of `optax.ctc_loss`.

    It works under `jit`, `grad` and `vmap`. With a sharded batch, each device takes its own rows.
    It has no forward-mode or second derivative.

    Args:
        logits: `[B, T, C]`, in any of the four float types.
        logit_paddings: `[B, T]`, 1 for a padded frame and 0 for a real one. Padding may stand
            anywhere.
        labels: `[B, L]` integers.
        label_paddings: `[B, L]`, 1 for padding, which must be at the end.
        blank_id: the blank's class.
        log_epsilon: a row without an alignment costs minus this, and has a gradient of 0.
        input_kind: `"log_probs"` and `"probs"` are taken as given, without a softmax.

    Returns:
        `[B]` losses in float32, or in float64 for such logits. A bad label raises on a CPU, and
        makes its row NaN on a GPU. A row whose labels have padding before their end is NaN.
    """
    arguments.check_choice("input_kind", input_kind, arguments.INPUT_KINDS)
    logits, labels = jnp.asarray(logits), jnp.asarray(labels)
    is_real, is_label = jnp.asarray(logit_paddings) == 0, jnp.asarray(label_paddings) == 0
    if logits.dtype.name not in native.DTYPE_NAMES:
        raise TypeError(f"logits must be floats, not {logits.dtype}")
    if labels.size and not jnp.issubdtype(labels.dtype, jnp.integer):
        raise TypeError(f"labels must be integers, not {labels.dtype}")
    if (logits.ndim, labels.ndim) != (3, 2) or (is_real.shape, is_label.shape, len(labels)) != (
        logits.shape[:2],
        labels.shape,
        len(logits),
    ):
        shapes = ", ".join(str(x.shape) for x in (logits, is_real, labels, is_label))
        raise ValueError(f"the shapes must be [B, T, C], [B, T], [B, L], [B, L], but are {shapes}")
    function = _handlers.loss_function(blank_index=operator.index(blank_id), input_kind=input_kind)
    has_gaps = jnp.any(is_label[:, 1:] & ~is_label[:, :-1], 1)
    counts = jnp.where(has_gaps, 0, is_label.sum(1, dtype=jnp.int32))
    losses = function(logits, is_real, labels.astype(int), counts)
    losses = jnp.where(jnp.isposinf(losses), jnp.negative(log_epsilon).astype(losses.dtype), losses)
    return jnp.where(has_gaps, jnp.nan, losses)
