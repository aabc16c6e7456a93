"""Chooses between our kernels and the form made of stock TensorFlow ops."""

import tensorflow as tf
from tensorflow.python.ops import control_flow_util

from tf_ctc_ops._base import checks, library

BACKENDS = ("auto", "native", "portable")
_XLA_DEVICES = {"CPU", "GPU"} if library.CUDA_VERSION else {"CPU"}


def compiling() -> bool:
    """Whether the ops being traced are for XLA."""
    if tf.executing_eagerly():
        return False
    return bool(control_flow_util.GraphOrParentsInXlaContext(tf.compat.v1.get_default_graph()))


def _visible_device_types() -> set[str]:
    return {device.device_type for device in tf.config.list_logical_devices()}


def is_portable(backend: str, *, has_xla_kernel: bool = True) -> bool:
    """Outside XLA, TensorFlow can always place our ops on the CPU; inside, it cannot."""
    checks.check_choice("backend", backend, BACKENDS)
    if backend != "auto":
        return backend == "portable"
    return compiling() and not (has_xla_kernel and _visible_device_types() <= _XLA_DEVICES)
