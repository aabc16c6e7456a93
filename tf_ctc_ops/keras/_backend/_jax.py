"""The Keras classes' kernels on JAX."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.experimental.sparse import BCOO
from keras.src.backend.common import masking

from tf_ctc_ops._tensorflow.loss.options import LossOptions
from tf_ctc_ops.jax import _handlers
from tf_ctc_ops.keras._backend import _arrays

as_frames = _arrays.as_frames


def keras_mask(frames: Any) -> Any:
    """JAX's arrays take no attributes, so Keras keeps their masks in a private table."""
    mask = masking.get_keras_mask(frames)
    # In `fit`, the loss gets a value that is being differentiated. The metrics later get the plain
    # value inside it, to which Keras does not pass the mask on.
    if mask is not None and hasattr(frames, "primal"):
        masking.set_keras_mask(frames.primal, getattr(mask, "primal", mask))
    return mask


def require(good: Any, *message: Any) -> AbstractContextManager[None]:
    return _arrays.raise_unless(good, message, not isinstance(good, jax.core.Tracer))


def as_integers(name: str, value: Any) -> Array:
    if isinstance(value, BCOO):
        # Keras makes this of a sparse tensor. Its absent entries are padding, and not class 0.
        value = BCOO((value.data + 1, value.indices), shape=value.shape).todense() - 1
    return _arrays.as_integers(name, value, require)


def padded_labels(name: str, labels: Any, logits: Array) -> Array:
    return _arrays.check_rows(name, as_integers(name, labels), logits)


def row_losses(
    labels: Any,
    logits: Array,
    label_length: Array | None,
    logit_length: Array,
    *,
    blank_index: int,
    input_kind: str,
    backend: str,
    options: LossOptions,
) -> tuple[Array, Array, Array | None]:
    labels, (batch, frames, _) = padded_labels("labels", labels, logits), logits.shape
    for name, lengths in (("label_length", label_length), ("logit_length", logit_length)):
        if lengths is not None:
            _arrays.check_rows(name, lengths[:, None], logits)
    fits = (logit_length >= 0) & (logit_length <= frames)
    where = "logit_length of row", jnp.arange(batch), "is", logit_length
    require(fits, *where, "but must be between 0 and", frames)
    function = _handlers.loss_function(
        blank_index=blank_index,
        input_kind=input_kind,
        on_infeasible=options.on_infeasible,
        norm_by_times=options.norm_by_times,
        delay_penalty=options.delay_penalty,
        has_label_length=label_length is not None,
    )
    is_real = jnp.arange(frames) < logit_length[:, None]
    counts = jnp.zeros(batch, jnp.int32) if label_length is None else label_length
    return jnp.where(fits, function(logits, is_real, labels, counts), jnp.nan), labels, label_length


def map_recomputed(function: Callable[[Array], Array], chunks: Array) -> Array:
    """Maps over the first axis, and computes each chunk again for its gradient."""
    return jax.lax.map(jax.checkpoint(function, prevent_cse=False), chunks)


def count_errors(
    logits: Array, labels: Array, lengths: Array, blank_index: int, unit: str, spellings: bytes
) -> Sequence[Array]:
    count = _handlers.error_counter(blank_index, unit, spellings)
    return count(jax.lax.stop_gradient(logits), labels, lengths)
