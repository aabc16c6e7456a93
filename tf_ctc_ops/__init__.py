"""Fast, exact CTC loss and decoders.

The names here are TensorFlow's side, and the first use of one imports TensorFlow. The modules
`tf_ctc_ops.numpy`, `tf_ctc_ops.torch` and `tf_ctc_ops.jax` work without it.
"""

# ruff: noqa: F405
__version__ = "0.4.0"

import importlib as _importlib
import typing as _typing

from tf_ctc_ops import _migrations, _registration
from tf_ctc_ops._base import versions as _versions

__all__ = [
    "AlignedText",
    "AlignedWords",
    "Aligner",
    "Alignment",
    "Decoder",
    "LanguageModel",
    "Transcripts",
    "Tuning",
    "Vocabulary",
    "aligned_words",
    "collapse_repeated",
    "compat",
    "ctc_beam_search_decoder",
    "ctc_forced_align",
    "ctc_greedy_decoder",
    "ctc_loss",
    "ctc_loss_from_features",
    "ctc_posteriors",
    "ctc_unique_labels",
    "keras",
    "plot",
    "sysconfig",
    "to_subtitles",
]

_MODULES = ("compat", "keras", "numpy", "plot", "sysconfig")

if _typing.TYPE_CHECKING:
    from tf_ctc_ops import compat, keras, plot, sysconfig
    from tf_ctc_ops import numpy as numpy
    from tf_ctc_ops._tensorflow import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        if name in _MODULES:
            return _importlib.import_module(f"{__name__}.{name}")
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        try:
            side = _importlib.import_module(f"{__name__}._tensorflow")
        except _registration.MissingTensorFlowError as error:
            has_twin = name in __getattr__("numpy").__all__
            advice = f" Use tf_ctc_ops.numpy.{name} to do without it." if has_twin else ""
            raise ImportError(f"tf_ctc_ops.{name}: {error}{advice}") from None
        globals()[name] = getattr(side, name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__, *_MODULES})


_versions.require("numpy")
_migrations.find_released_modules()
_registration.register_with_frameworks()
