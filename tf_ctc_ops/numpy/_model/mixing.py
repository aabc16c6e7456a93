"""Checks that language models can be mixed. cc/ngram/mixer.h does the work."""

import struct
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tf_ctc_ops._base import arguments, files, native
from tf_ctc_ops.numpy._model import estimation, tables
from tf_ctc_ops.numpy._model.tables import OpenedModel
from tf_ctc_ops.numpy._model.token_words import TokenWords
from tf_ctc_ops.numpy._vocabulary.special_tokens import is_special
from tf_ctc_ops.numpy._vocabulary.vocabulary import Vocabulary


def _checked_weights(weights: Any, count: int) -> list[float]:
    if weights is None:
        return [1.0] * count
    numbers = [arguments.as_float("weights", x) for x in arguments.as_plain(weights)]
    if len(numbers) != count or not all(0 <= x < np.inf for x in numbers) or not any(numbers):
        raise ValueError(
            f"weights is {numbers}, but must have {count} numbers from 0 up, not all 0"
        )
    return numbers


def _unit_of(model: OpenedModel) -> str:
    """What its words are, in enough detail to tell whether two models fit together."""
    words = [x for x in model.common_words if not is_special(x)]
    if model.unit == "token" or (not model.unit and any(x.startswith(("▁", "##")) for x in words)):
        return "tokens"
    if model.unit == "character":
        return "characters"
    if model.unit == "word" or set(map(len, words)) != {1}:
        return "words"
    return "characters" if "<space>" in model.common_words else "characters without <space>"


def _check_units(models: Sequence[OpenedModel]) -> None:
    if len(set(units := list(map(_unit_of, models)))) > 1:
        raise ValueError(f"models of different units cannot be mixed, and these are of {units}")
    vocabularies = [x.vocabulary_config["tokens"] for x in models if x.vocabulary_config]
    if any(tokens != vocabularies[0] for tokens in vocabularies):
        raise ValueError("these models of tokens were made with different vocabularies")


def _letter_cases(models: Sequence[OpenedModel]) -> list[str]:
    """What to change each model's words to.

    Models for speech are often all in capitals, which are then no real capitals. Beside words in
    small letters, they would make the decoder prefer capitals. A small model in capitals beside a
    larger one with both cases is different: it comes from forms or receipts, and stays as it is.
    """
    cases = {model.letter_case for model in models}
    largest = max(models, key=lambda model: model.counts[0])
    lowers = len(cases) > 1 and largest.letter_case != "same" and _unit_of(largest) != "tokens"
    return ["lower" if lowers and x.letter_case == "upper" else "same" for x in models]


def _lines_of(chunks: Iterator[str], models: Sequence[OpenedModel]) -> Iterator[bytes]:
    config = next((x.vocabulary_config for x in models if x.vocabulary_config), None)
    token_words = config and TokenWords(Vocabulary.from_config(config))
    for lines in estimation.whole_lines(chunks):
        yield "\n".join(token_words.spell_out(lines) if token_words else lines).encode()


def mixed_tables(
    models: Sequence[OpenedModel], weights: Any, text: Any, allocate: tables.Allocate
) -> Any:
    if not models:
        raise ValueError("there are no models to mix")
    if weights is not None and text is not None:
        raise ValueError("give either weights, or a text to fit them to")
    shares = _checked_weights(weights, len(models))
    models = [model for model, share in zip(models, shares, strict=True) if share]
    _check_units(models)
    mixer = native.library().TfCtcPrivateNewMixer(
        struct.pack(f"{len(models)}P", *(x.handle._as_parameter_ for x in models)),
        np.array([share for share in shares if share]),
        np.array(list(map(tables.LETTER_CASES.index, _letter_cases(models))), np.int32),
    )
    if text is not None:
        with estimation.text_of(text, None) as (name, chunks), files.naming(name):
            for lines in _lines_of(chunks, models):
                native.library().TfCtcPrivateFeed(mixer, lines)
    return tables.build(mixer, [], allocate)
