"""Reads a decoder's own file, and finds the language model in another tool's folder."""

import json
import os
from typing import Any

import numpy as np

from tf_ctc_ops._base import files, native
from tf_ctc_ops._base.arrays import Array

# pyctcdecode writes these beside the model. Its weights are for another score, and the model
# lists its own words.
_BESIDE_THE_MODEL = ("attrs.json", "unigrams.txt")


def read_decoder(
    path: files.FilePath, maps: bool
) -> tuple[dict[str, Any], Array | None, Array | None]:
    """Gives the configuration, and the tables of the language model and of the lexicon."""
    with files.open_file(path, progress=None) as file:
        if not file.start.startswith(b"CTCDECOD"):
            raise ValueError("this is not a file that Decoder.save has written")
        if not maps or (content := file.mapped()) is None:
            content = file.content()
    sizes = np.zeros(3, np.int64)
    config = native.library().TfCtcPrivateCutDecoderFile(content, sizes.ctypes.data)
    _, model, lexicon = (
        x.view(np.int64) if len(x) else None for x in np.split(content, sizes.cumsum()[:2])
    )
    return json.loads(config), model, lexicon


def find_language_model(folder: files.FilePath, is_wanted: bool) -> str | None:
    if "language_model" not in files.names_in(os.fspath(folder)) or not is_wanted:
        return None
    inner = os.path.join(folder, "language_model")
    names = [
        x
        for x in files.names_in(inner)
        if x not in _BESIDE_THE_MODEL and not x.startswith((".", "__"))
    ]
    if len(names) != 1:
        raise ValueError(
            f"{inner} should hold one language model, but has {names}. Pass language_model to "
            "choose one, or None."
        )
    return os.path.join(inner, names[0])
