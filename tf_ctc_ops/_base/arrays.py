"""Takes PyTorch's and JAX's arrays, without importing either."""

import sys
from typing import Any

import numpy as np
import tensorflow as tf


def to_numpy(value: Any) -> Any:
    """Copies such an array only if it is on another device. Anything else passes unchanged."""
    torch, jax = sys.modules.get("torch"), sys.modules.get("jax")
    if torch and isinstance(value, torch.Tensor):
        if value.dtype != torch.bfloat16:
            return value.numpy(force=True)
        # PyTorch does not know NumPy's bfloat16, so the bits travel as integers.
        return value.detach().view(torch.int16).numpy(force=True).view(tf.bfloat16.as_numpy_dtype)
    return np.asarray(value) if jax and isinstance(value, jax.Array) else value
