"""Makes our ops known to TensorFlow, and our classes to Keras, without importing either.

A SavedModel or a `.keras` file loads only after that. It happens at once for a framework that has
been imported already, and otherwise as soon as the program imports it.
"""

import importlib
import types
import warnings
from typing import Any

from tf_ctc_ops._base import native

KERAS_CLASSES = (
    "CTCDecoder",
    "CTCHead",
    "CTCLoss",
    "CTCLossLayer",
    "CharacterErrorRate",
    "MaskFrames",
    "WordErrorRate",
)


class MissingTensorFlowError(ImportError):
    """TensorFlow is not installed, or this build has no ops for it."""


def _register_ops(_tensorflow: types.ModuleType) -> None:
    try:
        importlib.import_module("tf_ctc_ops._tensorflow")
    except ImportError as error:
        # This runs inside `import tensorflow`, which must not fail on our account.
        message = f"SavedModels with the ops of tf_ctc_ops will not load: {error}"
        warnings.warn(message, RuntimeWarning, stacklevel=1)


def _keras_stand_in(name: str) -> type:
    """Our Keras classes import TensorFlow, which a program on another back end may never need.

    So Keras gets a class that imports the real one when it is first asked for an instance.
    """

    def real() -> Any:
        return getattr(importlib.import_module("tf_ctc_ops.keras"), name)

    class StandIn:
        def __new__(cls, *arguments: Any, **options: Any) -> Any:
            return real()(*arguments, **options)

        @staticmethod
        def from_config(config: dict[str, Any]) -> Any:
            return real().from_config(config)

    return StandIn


def _register_keras_classes(keras: types.ModuleType) -> None:
    registered = keras.utils.get_custom_objects()
    for name in KERAS_CLASSES:
        # The real classes take these places as they are defined.
        registered.setdefault(f"tf_ctc_ops>{name}", _keras_stand_in(name))


def register_with_frameworks() -> None:
    if not native.op_libraries():
        return
    try:
        import wrapt
    except ImportError:
        return  # TensorFlow depends on wrapt, so it is not installed either.
    wrapt.register_post_import_hook(_register_keras_classes, "keras")
    wrapt.register_post_import_hook(_register_ops, "tensorflow")
