"""Calls the FFI handlers of the loss, its gradient and the error counts, on batch-major logits."""

import functools
from collections.abc import Callable, Sequence
from ctypes import c_bool, c_int, c_void_p
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tf_ctc_ops._base import gpu_support, native
from tf_ctc_ops.jax._row_wise import row_wise, sharded_like, varying_with_inputs

_OPERATIONS = "tf_ctc_ops_loss", "tf_ctc_ops_gradient", "tf_ctc_ops_count_errors"
_LOSS, _GRADIENT, _COUNT_ERRORS = _OPERATIONS


@functools.cache
def _register() -> None:
    find_handler = getattr(native.library(), "TfCtcPrivateHandler", None)
    if find_handler is None:
        raise RuntimeError(
            "tf_ctc_ops was built without XLA's headers, so it has no loss for JAX. "
            "Install it again where pip can fetch jaxlib."
        )
    find_handler.restype, find_handler.argtypes = c_void_p, (c_int, c_bool)
    for platform in ("cpu", "CUDA"):
        for number, name in enumerate(_OPERATIONS):
            if handler := find_handler(number, platform != "cpu"):
                jax.ffi.register_ffi_target(name, jax.ffi.pycapsule(handler), platform)


@functools.cache
def _can_use_cuda() -> bool:
    gpus = [x for x in jax.local_devices() if "cuda" in x.client.platform_version]
    return bool(gpus) and not any(
        gpu_support.warn_if_unusable(
            native.library(), str(x), divmod(round(10 * float(x.compute_capability)), 10)
        )
        for x in gpus
    )


def _through_cpu(call: Callable[..., list[Array]], *arrays: Array) -> list[Array]:
    """Serves a device for which there is no kernel."""

    def on_host(*copies: Any) -> list[Any]:
        return [np.asarray(x) for x in call(*jax.device_put(copies, jax.devices("cpu")[0]))]

    return jax.pure_callback(on_host, jax.eval_shape(call, *arrays), *arrays)


def _on_any_platform(call: Callable[..., list[Array]], *arrays: Array) -> list[Array]:
    """`call` takes whether it is on a GPU, and then the arrays."""
    _register()
    on_cpu = functools.partial(call, False)
    branches = {"cpu": on_cpu, "default": functools.partial(_through_cpu, on_cpu)}
    if _can_use_cuda():
        branches["cuda"] = functools.partial(call, True)
    return jax.lax.platform_dependent(
        *arrays, **{name: varying_with_inputs(branch) for name, branch in branches.items()}
    )


def _frame_order(is_real: Array, is_on_gpu: bool) -> tuple[Array, Array]:
    """Returns each row's count of real frames, and its places with the real ones first.

    The kernels read and write the frames in that order, so the logits are never copied.
    """
    places = jnp.arange(is_real.shape[1], dtype=jnp.int32) + jnp.zeros_like(is_real, jnp.int32)
    lengths = is_real.sum(1, dtype=jnp.int32)

    def real_first() -> Array:
        real_so_far = is_real.cumsum(1, dtype=jnp.int32)
        ranks = jnp.where(is_real, real_so_far - 1, lengths[:, None] + places - real_so_far)
        return jnp.put_along_axis(places, ranks, places, 1, inplace=False)

    # On a GPU, a branch would make the host wait for its condition.
    if is_on_gpu:
        return lengths, real_first()
    has_gaps = jnp.any(is_real[:, 1:] & ~is_real[:, :-1])
    return lengths, jax.lax.cond(has_gaps, real_first, lambda: places)


@functools.cache
def loss_function(
    *,
    blank_index: int,
    input_kind: str,
    on_infeasible: str = "inf",
    norm_by_times: bool = False,
    delay_penalty: float = 0.0,
    has_label_length: bool = True,
) -> Callable[[Array, Array, Array, Array], Array]:
    """Returns a function of the logits, a `[B, T]` mask of real frames, labels and their counts.

    Its losses are float32, or float64 for such logits.
    """
    options = {
        "time_major": False,
        "wide_losses": True,
        "has_frame_order": True,
        "blank_index": np.int64(blank_index),
        "input_kind": input_kind,
        "on_infeasible": on_infeasible,
        "norm_by_times": norm_by_times,
        "delay_penalty": np.float32(delay_penalty),
        "has_label_length": has_label_length,
    }

    def call_loss(for_gradient: bool, is_on_gpu: bool, *arrays: Array) -> list[Array]:
        (batch, frames, classes), width = arrays[0].shape, arrays[1].shape[1]
        is_float64 = arrays[0].dtype == jnp.float64
        saved = native.saved_shapes(batch, frames * for_gradient, min(classes, width + 1))
        wide = jnp.float64 if is_float64 else jnp.float32
        size = native.library().TfCtcPrivateWorkspaceBytes(
            is_on_gpu, is_float64, batch, frames, classes, width, for_gradient
        )
        results = [jax.ShapeDtypeStruct(shape, wide) for shape in ((batch,), *saved)]
        call = jax.ffi.ffi_call(_LOSS, [*results, jax.ShapeDtypeStruct((size,), jnp.uint8)])
        return list(call(*arrays, for_gradient=for_gradient, **options))[: 3 if for_gradient else 1]

    def call_gradient(_is_on_gpu: bool, logits: Array, *rest: Array) -> list[Array]:
        result = jax.ShapeDtypeStruct(logits.shape, logits.dtype)
        return [jax.ffi.ffi_call(_GRADIENT, result)(logits, *rest, **options)]

    def on_rows(call: Callable[..., list[Array]]) -> Callable[..., Sequence[Array]]:
        def run(is_on_gpu: bool, logits: Array, is_real: Array, *rest: Array) -> list[Array]:
            lengths, order = _frame_order(is_real, is_on_gpu)
            return call(is_on_gpu, logits, *rest[:2], lengths, *rest[2:], order)

        return row_wise(functools.partial(_on_any_platform, run))

    @jax.custom_vjp
    def losses(logits: Array, is_real: Array, labels: Array, label_length: Array) -> Array:
        lattice = logits, is_real, labels, label_length
        return on_rows(functools.partial(call_loss, False))(*lattice)[0]

    def forward(*lattice: Array) -> tuple[Array, Any]:
        result, *state = on_rows(functools.partial(call_loss, True))(*lattice)
        return result, (lattice, state)

    def backward(remembered: Any, upstream: Array) -> tuple[Array | None, ...]:
        lattice, state = remembered
        (gradient,) = on_rows(call_gradient)(*lattice, upstream, *state)
        return sharded_like(lattice[0], gradient), None, None, None

    losses.defvjp(forward, backward)
    return jax.jit(losses)


@functools.lru_cache(16)
def error_counter(blank_index: int, unit: str, spellings: bytes) -> Callable[..., Sequence[Array]]:
    """Returns a function of logits, labels and frame counts; see cc/ops/error_counts.h."""

    def count(is_on_gpu: bool, logits: Array, labels: Array, lengths: Array) -> list[Array]:
        size = native.library().TfCtcPrivateErrorWorkspaceBytes(is_on_gpu, *logits.shape[:2])
        counts = jax.ShapeDtypeStruct(lengths.shape, jnp.int32)
        results = jax.ffi.ffi_call(
            _COUNT_ERRORS, [counts, counts, jax.ShapeDtypeStruct((size,), jnp.uint8)]
        )(
            logits,
            labels,
            lengths,  # Every handler has a place for the labels' lengths.
            lengths,
            time_major=False,
            has_label_length=False,
            blank_index=np.int64(blank_index),
            unit=unit,
            spellings=spellings,
        )
        return list(results)[:2]

    return jax.jit(row_wise(functools.partial(_on_any_platform, count)))
