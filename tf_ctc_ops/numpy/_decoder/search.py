"""A decoder's options once everything is decided, and their stored form."""

import dataclasses
import json
import math
import struct
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from tf_ctc_ops._base import arguments, native
from tf_ctc_ops._base.arrays import Array
from tf_ctc_ops.numpy._decoder import calibration as calibrations
from tf_ctc_ops.numpy._decoder import lexicons, patterns, settings
from tf_ctc_ops.numpy._decoder.model_fit import LM_UNITS, Fit, fit_model
from tf_ctc_ops.numpy._model.language_model import LanguageModel
from tf_ctc_ops.numpy._vocabulary.vocabulary import Vocabulary

Threshold: TypeAlias = float | Literal["auto"] | None

VERSION = 3  # Of `Search.config`.
INPUT_KINDS = (*arguments.INPUT_KINDS, "auto")
TOKEN_THRESHOLD = 5.0
BEAM_THRESHOLD = 10.0
BEAM_THRESHOLD_WITH_MODEL = 5.0

# This is StoredOptions in cc/decoder/decoder_file.cc.
_OPTIONS = struct.Struct("<2Q6I5f4x")
_LARGEST_FLOAT = 3e38


def is_auto(threshold: Threshold) -> bool:
    return isinstance(threshold, str) and threshold == "auto"


@dataclasses.dataclass(frozen=True, kw_only=True)
class Search:
    beam_width: int
    top_paths: int
    token_threshold: float  # Infinity prunes nothing.
    beam_threshold: float
    input_kind: str
    weights: dict[str, float]
    hotwords: list[tuple[str, float]]
    fit: Fit | None  # It is None without a language model.
    pronounces: bool  # Whether the lexicon has pronunciations.
    follows_lexicon: bool  # Whether the token threshold gives way to the lexicon.
    pattern: str  # It is empty for none.
    calibration: list[float] | None  # None is the default of the release that runs the search.

    def config(self) -> dict[str, Any]:
        """Plain values, with no "auto" and no default, so that a later release searches alike."""
        return vars(self) | {
            "version": VERSION,
            **{name: None for name, value in vars(self).items() if value == math.inf},
            "hotwords": [list(pair) for pair in self.hotwords],
            "fit": self.fit and self.fit._asdict(),
        }

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> "Search":
        if (version := config["version"]) > VERSION:
            raise ValueError(
                f"this decoder's search has format {version}; upgrade tf_ctc_ops to load it"
            )
        fields = {field.name: config[field.name] for field in dataclasses.fields(cls)}
        fields |= {x: math.inf for x in ("token_threshold", "beam_threshold") if config[x] is None}
        fields["weights"] = {name: config["weights"][name] for name in settings.WEIGHTS}
        fields["hotwords"] = list(map(tuple, config["hotwords"]))
        fields["fit"] = config["fit"] and Fit(**config["fit"])
        return cls(**fields)

    def head(self, vocabulary: Vocabulary, table_bytes: tuple[int, int] | None = None) -> Array:
        """The first part of a decoder's file. Only one with `table_bytes` is for storing."""
        options = _OPTIONS.pack(
            *(table_bytes or (0, 0)),
            self.beam_width,
            self.top_paths,
            vocabulary.blank_index,
            native.UNITS.index(self.fit and self.fit.unit),
            INPUT_KINDS.index(self.input_kind),
            self.follows_lexicon,
            *(
                x if x < _LARGEST_FLOAT else math.inf
                for x in (self.token_threshold, self.beam_threshold)
            ),
            *self.weights.values(),
        )
        config = table_bytes and {"vocabulary": vocabulary.get_config(), "search": self.config()}
        sections = [
            options,
            native.pack(vocabulary._spellings()),
            native.pack(vocabulary._spoken_spellings() if table_bytes else []),
            native.pack(map(str.encode, vocabulary.tokens)),
            native.pack(map(str.encode, self.fit.unit_words(vocabulary) if self.fit else [])),
            native.pack(phrase.encode() for phrase, _ in self.hotwords),
            np.array([boost for _, boost in self.hotwords], np.float32).tobytes(),
            self.pattern.encode(),
            np.array(self.calibration or [], np.float32).tobytes(),
            json.dumps(config).encode(),
        ]
        return np.frombuffer(native.library().TfCtcPrivatePackHead(native.pack(sections)), np.int64)


def decide(
    vocabulary: Vocabulary,
    language_model: LanguageModel | None,
    check_beam: Callable[..., dict[str, Any]],
    *,
    beam_width: int,
    top_paths: int,
    lexicon: lexicons.Lexicon | None,
    hotwords: settings.Hotwords,
    pattern: patterns.Pattern,
    calibration: Sequence[float] | None,
    token_threshold: Threshold,
    beam_threshold: Threshold,
    lm_unit: str,
    input_kind: str,
    **weights: float | None,
) -> tuple[Search, Array | None]:
    """Makes all the guesses about `Decoder`'s options. It also returns the lexicon's tables."""
    arguments.check_choice("input_kind", input_kind, INPUT_KINDS)
    arguments.check_choice("lm_unit", lm_unit, LM_UNITS)
    tables, pronounces = (
        (None, False) if lexicon is None else lexicons.build_tables(lexicon, vocabulary)
    )
    fit = None
    if language_model is not None:
        fit = fit_model(vocabulary, language_model._opened(), lm_unit, pronounces)
    phrases = settings.HotwordRows.of(() if hotwords is None else hotwords).for_one()
    if not pronounces:
        vocabulary._alphabet().check_spelled("hotwords", [phrase for phrase, _ in phrases])
    # A lexicon may allow only what the acoustic model finds very unlikely.
    automatic = (
        None if lexicon is not None else BEAM_THRESHOLD_WITH_MODEL if fit else BEAM_THRESHOLD
    )
    search = Search(
        **check_beam(
            beam_width,
            top_paths,
            TOKEN_THRESHOLD if is_auto(token_threshold) else token_threshold,
            automatic if is_auto(beam_threshold) else beam_threshold,
        ),
        input_kind=input_kind,
        weights=settings.default_weights(vocabulary._alphabet(), fit and fit.unit)
        | {name: settings.checked(name, x) for name, x in settings.given_weights(weights).items()},
        hotwords=phrases,
        fit=fit,
        pronounces=pronounces,
        follows_lexicon=lexicon is not None and is_auto(token_threshold),
        pattern="" if pattern is None else patterns.source_of(pattern, vocabulary._alphabet()),
        calibration=None if calibration is None else calibrations.checked(calibration),
    )
    if search.pattern:  # Only a native decoder can tell what is wrong with one.
        plain = dataclasses.replace(search, hotwords=[], fit=None).head(vocabulary)
        native.library().TfCtcPrivateNewDecoder(
            plain, None, np.zeros(0, np.int64) if tables is None else tables
        )
    return search, tables
