"""Keeps the module paths that earlier releases wrote into pickles and `.keras` files.

A pickle names each class and function by the module that defined it. Whenever one that users can
store moves, its old place is added here.
"""

import sys
import types
from typing import Any, NamedTuple

from tf_ctc_ops._labels import functions as search_functions
from tf_ctc_ops._loss import forced_alignment
from tf_ctc_ops._loss import functions as loss_functions
from tf_ctc_ops._modules import decoder, text_search_v1, transcripts
from tf_ctc_ops.numpy._decoder import tuning
from tf_ctc_ops.numpy._model.language_model import LanguageModel
from tf_ctc_ops.numpy._vocabulary import alphabet, vocabulary


class Spelling(NamedTuple):
    """A pickled `Vocabulary` of release 0.1.0 holds one of these, which loading discards."""

    pieces: Any
    word_separator: Any
    marks_first_word: Any


_RELEASED_IN: dict[str, list[Any]] = {
    "_alignment": [
        forced_alignment.Alignment,
        forced_alignment.AlignedWords,
        forced_alignment.aligned_words,
        forced_alignment.ctc_forced_align,
    ],
    "_alphabet": [alphabet.Alphabet],
    "_decoder": [decoder.Decoder],
    "_decoders": [search_functions.ctc_beam_search_decoder, search_functions.ctc_greedy_decoder],
    "_language_model": [LanguageModel],
    "_loss": [loss_functions.ctc_loss, loss_functions.ctc_posteriors],
    "_model_fit": [text_search_v1.ModelFit],
    "_spelling": [Spelling],
    "_text_search": [text_search_v1.TextSearch],
    "_transcripts": [transcripts.Transcripts],
    "_tuning": [tuning.Tuning],
    "_vocabulary": [vocabulary.Vocabulary],
}


def register() -> None:
    for name, members in _RELEASED_IN.items():
        path = f"tf_ctc_ops.{name}"
        module = sys.modules.setdefault(path, types.ModuleType(path))
        vars(module).update({member.__name__: member for member in members})
