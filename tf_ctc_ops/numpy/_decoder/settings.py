"""Checks the settings, which are the options that each call may change."""

import ctypes
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tf_ctc_ops._base import arguments, native
from tf_ctc_ops.numpy._decoder import patterns
from tf_ctc_ops.numpy._vocabulary.alphabet import Alphabet

WEIGHTS = ("lm_weight", "word_bonus", "unknown_penalty")
LARGEST = 1e6

Hotwords: TypeAlias = Any
"""A list of phrases, a dict from phrases to boosts, or in a call a list for each row."""


def checked(name: str, value: Any) -> float:
    """A weight or a hotword's boost."""
    number = arguments.as_float(name, value)
    lowest = 0 if name == "lm_weight" else -LARGEST
    if not lowest <= number <= LARGEST:
        raise ValueError(f"{name} is {number}, but must be between {lowest:g} and {LARGEST:g}")
    return number


def given_weights(settings: Mapping[str, Any]) -> dict[str, Any]:
    if unknown := settings.keys() - set(WEIGHTS):
        raise TypeError(f"got an unexpected keyword argument {min(unknown)!r}")
    return {name: value for name, value in settings.items() if value is not None}


def default_weights(
    alphabet: Alphabet,
    unit: str | None,
    stored: Mapping[str, float] | None = None,
    version: int = 0,
) -> dict[str, float]:
    """Of weights `stored` in a search of an earlier `version`, it keeps all but its defaults."""
    old = stored and ctypes.byref(native.Weights(**stored))
    found = native.library().TfCtcPrivateDefaultWeights(
        alphabet.handle, native.UNITS.index(unit), old, version
    )
    # The shortest decimal form of a float32 is the number as it was written.
    return {name: float(str(np.float32(getattr(found, name)))) for name in WEIGHTS}


class HotwordRows(NamedTuple):
    rows: list[list[tuple[str, float]]]  # There is just one unless they differ by row.
    differ_by_row: bool

    @classmethod
    def of(cls, hotwords: Hotwords, boosts: Any = None) -> "HotwordRows":
        if isinstance(hotwords, (str, bytes)):
            raise TypeError(f"hotwords must be a list or a dict of phrases, as in [{hotwords!r}]")
        if isinstance(hotwords, Mapping):
            if boosts is not None:
                raise ValueError("hotword_boosts is for hotwords that are not a dict")
            return cls([_boosted(hotwords, list(hotwords.values()))], False)
        entries, boosts = list(arguments.as_plain(hotwords)), arguments.as_plain(boosts)
        kinds = set(map(type, entries))
        if not kinds or not all(issubclass(kind, (list, tuple, Mapping)) for kind in kinds):
            return cls([_boosted(entries, boosts)], False)
        each = boosts if isinstance(boosts, (list, tuple)) else [boosts] * len(entries)
        if len(each) != len(entries):
            raise ValueError(
                f"there are hotwords for {len(entries)} rows, but boosts for {len(each)}"
            )
        return cls([cls.of(*pair).for_one() for pair in zip(entries, each, strict=True)], True)

    def for_one(self) -> list[tuple[str, float]]:
        if len(self.rows) != 1:
            raise ValueError(
                f"there are hotwords for {len(self.rows)} rows, but only one is wanted"
            )
        return self.rows[0]


def _boosted(hotwords: Any, boosts: Any) -> list[tuple[str, float]]:
    phrases = arguments.as_strings("hotwords", hotwords)
    if boosts is None:
        defaults = native.library().TfCtcPrivateDefaultBoosts(native.pack(map(str.encode, phrases)))
        return list(zip(phrases, np.frombuffer(defaults, np.float32).tolist(), strict=True))
    if not isinstance(boosts, (list, tuple)):
        boost = checked("hotword_boosts", boosts)
        return [(phrase, boost) for phrase in phrases]
    if len(boosts) != len(phrases):
        raise ValueError(f"there are {len(phrases)} hotwords, but {len(boosts)} boosts")
    return [
        (x, checked(f"the boost of {x!r}", boost)) for x, boost in zip(phrases, boosts, strict=True)
    ]


class Engine(NamedTuple):
    """A native decoder, and the settings in which it differs from the one that it came from."""

    handle: native.Handle
    alphabet: Alphabet
    pronounces: bool
    weights: dict[str, float]
    hotwords: list[tuple[str, float]] | None = None
    pattern: str | None = None

    def _copy(self, function: Any, *values: Any) -> native.Handle:
        handle = function(self.handle, *values)
        handle.viewed = self.handle.viewed
        return handle

    def with_hotwords(self, hotwords: list[tuple[str, float]]) -> "Engine":
        phrases = native.c_strings("hotwords", [phrase for phrase, _ in hotwords])
        boosts = np.array([boost for _, boost in hotwords], np.float32).tobytes()
        handle = self._copy(
            native.library().tf_ctc_decoder_with_hotwords, phrases, boosts, len(hotwords)
        )
        return self._replace(handle=handle, hotwords=hotwords)

    def with_pattern(self, pattern: patterns.Pattern) -> "Engine":
        if pattern is None:
            return self
        source = patterns.source_of(pattern, self.alphabet)
        handle = self._copy(native.library().tf_ctc_decoder_with_pattern, source.encode())
        return self._replace(handle=handle, pattern=source)

    def for_one(self, **settings: Any) -> "Engine":
        """The engine for a single utterance, or a stream, with these settings."""
        return self.for_rows(1, **settings)[0] if settings else self

    def for_rows(
        self, rows: int, pattern: patterns.Pattern = None, row_patterns: Any = None, **settings: Any
    ) -> list["Engine"]:
        """The engine for each row of a batch with these settings."""
        if row_patterns is None:
            return self.with_pattern(pattern)._with_the_rest(rows, **settings)
        each = patterns.each_row(row_patterns, pattern, rows)
        return list(map(Engine.with_pattern, self._with_the_rest(rows, **settings), each))

    def _with_the_rest(
        self, rows: int, hotwords: Hotwords = None, hotword_boosts: Any = None, **weights: Any
    ) -> list["Engine"]:
        engine = self
        if weights and (given := given_weights(weights)):
            merged = self.weights | {name: checked(name, value) for name, value in given.items()}
            handle = self._copy(native.library().tf_ctc_decoder_with_weights, *merged.values())
            engine = self._replace(handle=handle, weights=merged)
        if hotwords is None:
            if hotword_boosts is not None:
                raise ValueError("hotword_boosts needs hotwords")
            return [engine] * rows
        lists, differ_by_row = HotwordRows.of(hotwords, hotword_boosts)
        if differ_by_row and len(lists) != rows:
            raise ValueError(
                f"there are hotwords for {len(lists)} rows, but the batch size is {rows}"
            )
        if not self.pronounces:
            self.alphabet.check_spelled("hotwords", [phrase for row in lists for phrase, _ in row])
        return list(map(engine.with_hotwords, lists)) * (1 if differ_by_row else rows)
