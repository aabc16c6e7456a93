"""Chooses between our kernels and the form made of stock TensorFlow ops, and places the kernels."""

import contextlib
import functools

import tensorflow as tf

from tf_ctc_ops._base import gpu_support, native
from tf_ctc_ops._tensorflow import checks, tf_internals

BACKENDS = ("auto", "native", "portable")


def compiling() -> bool:
    """Whether the ops being traced are for XLA."""
    return not tf.executing_eagerly() and tf_internals.in_xla_context()


def _visible_device_types() -> set[str]:
    return {device.device_type for device in tf.config.list_logical_devices()}


def is_plain_cpu() -> bool:
    """Whether ops will run one by one on a CPU, without XLA."""
    return not compiling() and _visible_device_types() == {"CPU"}


@functools.cache
def has_unusable_gpu() -> bool:
    """Whether TensorFlow sees a GPU on which our kernels cannot run. If so, this warns once."""
    for device in tf.config.get_visible_devices("GPU"):
        card = tf.config.experimental.get_device_details(device).get("compute_capability")
        if gpu_support.warn_if_unusable(native.library(), device.name, card):
            return True
    return False


def kernel_placement() -> contextlib.AbstractContextManager[None]:
    """Every op that has a GPU kernel is called in this scope."""
    return tf.device("/device:CPU:0") if has_unusable_gpu() else contextlib.nullcontext()


def is_portable(backend: str, *, has_xla_kernel: bool = True) -> bool:
    """Whether to use stock ops.

    Outside XLA, TensorFlow can always place our ops on the CPU. Inside, every op needs a kernel for
    the device that the function is compiled for.
    """
    checks.check_choice("backend", backend, BACKENDS)
    if backend != "auto":
        return backend == "portable"
    if not compiling():
        return False
    return has_unusable_gpu() or not (has_xla_kernel and _visible_device_types() <= {"CPU", "GPU"})
