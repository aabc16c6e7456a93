"""Translates the arguments of `optax.ctc_loss` for our handlers."""

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from tf_ctc_ops._base import arguments, native
from tf_ctc_ops.jax import _handlers


def _warn_of_masks(is_real: Array, has_gaps: Array) -> None:
    """Under `jit` the values are unknown here, and only the CPU's kernel can report such a row."""
    if isinstance(is_real, jax.core.Tracer) or isinstance(has_gaps, jax.core.Tracer):
        return
    if has_gaps.any():
        fault = "label_paddings has padding before a label, so that row's loss is NaN"
    elif is_real.size and not is_real.any():
        fault = "logit_paddings marks every frame as padding"
    else:
        return
    arguments.warn(f"{fault}. Is it inverted? Paddings are 1 for padding, where a mask is 0.")


def ctc_loss(
    logits: ArrayLike,
    logit_paddings: ArrayLike,
    labels: ArrayLike,
    label_paddings: ArrayLike,
    *,
    blank_id: int = 0,
    log_epsilon: ArrayLike = -1e5,
    input_kind: str = "logits",
    delay_penalty: float = 0.0,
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
        delay_penalty: favours paths that emit early, as for `tf_ctc_ops.ctc_loss`. It must be a
            plain number, and not a traced one.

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
        is_time_major = logits.ndim == 3 and logits.shape[1] == len(labels) != len(logits)
        advice = ". The logits look time-major; swap their first two axes" if is_time_major else ""
        raise ValueError(
            f"the shapes must be [B, T, C], [B, T], [B, L], [B, L], but are {shapes}{advice}"
        )
    function = _handlers.loss_function(
        blank_index=arguments.as_blank_index(blank_id, logits.shape[2], "blank_id"),
        input_kind=input_kind,
        on_infeasible="explain_inf",
        delay_penalty=arguments.as_delay_penalty(delay_penalty),
    )
    has_gaps = jnp.any(is_label[:, 1:] & ~is_label[:, :-1], 1)
    _warn_of_masks(is_real, has_gaps)
    counts = jnp.where(has_gaps, 0, is_label.sum(1, dtype=jnp.int32))
    losses = function(logits, is_real, labels.astype(int), counts)
    losses = jnp.where(jnp.isposinf(losses), jnp.negative(log_epsilon).astype(losses.dtype), losses)
    return jnp.where(has_gaps, jnp.nan, losses)
