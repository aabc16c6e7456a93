"""Chooses the little that differs between Keras's back ends. All three modules have these names:

- `as_frames`, `as_integers`, `padded_labels` and `keras_mask` read what Keras hands over.
- `require` checks values at run time, wherever that can raise an error.
- `row_losses` and `count_errors` call the kernels of the loss and of the metrics.

JAX and PyTorch also have `map_recomputed`, for `CTCHead`.
"""

import importlib
from typing import Any

import keras

NAME = keras.config.backend()
IS_TENSORFLOW = NAME == "tensorflow"


def __getattr__(attribute: str) -> Any:
    """Imports late, so that the rest of the package works under any other back end."""
    if attribute.startswith("_"):
        raise AttributeError(attribute)
    if NAME not in ("tensorflow", "jax", "torch"):
        raise RuntimeError(
            f"tf_ctc_ops.keras cannot run on {NAME}. "
            "Set KERAS_BACKEND to tensorflow, jax or torch before importing Keras."
        )
    globals()[attribute] = getattr(importlib.import_module(f"{__name__}._{NAME}"), attribute)
    return globals()[attribute]
