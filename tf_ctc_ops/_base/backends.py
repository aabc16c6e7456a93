"""Chooses between our kernels and the form made of stock TensorFlow ops."""

import tensorflow as tf

from tf_ctc_ops._base import checks, library, tf_internals

BACKENDS = ("auto", "native", "portable")
_XLA_DEVICES = {"CPU", "GPU"} if library.CUDA_VERSION else {"CPU"}


def compiling() -> bool:
    """Whether the ops being traced are for XLA."""
    return not tf.executing_eagerly() and tf_internals.in_xla_context()


def _visible_device_types() -> set[str]:
    return {device.device_type for device in tf.config.list_logical_devices()}


def is_portable(backend: str, *, has_xla_kernel: bool = True) -> bool:
    """Whether to use stock ops.

    Outside XLA, TensorFlow can always place our ops on the CPU. Inside, every op needs a kernel for
    the device that the function is compiled for.
    """
    checks.check_choice("backend", backend, BACKENDS)
    if backend != "auto":
        return backend == "portable"
    return compiling() and not (has_xla_kernel and _visible_device_types() <= _XLA_DEVICES)
