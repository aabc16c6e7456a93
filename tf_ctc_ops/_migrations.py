"""Opens the pickles and configurations that earlier releases stored.

cc/decoder/migrations.h and cc/tf/decoder_ops.cc do the same for streams and graphs.
"""

import importlib
import re
import sys
import types
from collections.abc import Mapping
from importlib.machinery import ModuleSpec
from typing import Any

# Up to release 0.3.0, a pickle named each class and function by the private module that defined
# it. These modules are gone, as are all those inside them.
_RELEASED_MODULES = re.compile(
    r"""tf_ctc_ops\._(
        alignment | alphabet | base\.constants | decoders? | labels | language_model | lm | loss
        | model_fit | modules | released_modules | search | spelling | text | text_search
        | transcripts | tuning | vocabulary
    )(\.\w+)?""",
    re.VERBOSE,
)
_SILENT_IN_FORMAT_1 = "<s> </s> <blank> <blk> <sos/eos> [cls] [sep] <pad> [pad]"


class StoredObject:
    """Stands for a private class, of which only the attributes are still read."""


class StoredTuple(tuple[Any, ...]):
    def __new__(cls, *fields: Any) -> "StoredTuple":
        return super().__new__(cls, fields)


def _released(name: str) -> Any:
    if name in ("Alphabet", "Constants", "TextSearch"):
        return StoredObject
    if name in ("Fit", "ModelFit", "Spelling"):
        return StoredTuple
    if name.startswith("_"):
        raise AttributeError(name)
    return getattr(importlib.import_module("tf_ctc_ops"), name)


class _ReleasedModules:
    """Imports a module that is gone as one that hands out today's public names."""

    def find_spec(self: Any, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        is_released = _RELEASED_MODULES.fullmatch(name)
        return ModuleSpec(name, self, is_package=True) if is_released else None

    def create_module(self, spec: ModuleSpec) -> None:
        """Python's default module will do."""

    def exec_module(self, module: types.ModuleType) -> None:
        vars(module)["__getattr__"] = _released


def find_released_modules() -> None:
    # It goes first, since an upgrade may have left a folder of compiled files with such a name.
    sys.meta_path.insert(0, _ReleasedModules())


def vocabulary_state(state: dict[str, Any]) -> dict[str, Any]:
    """Release 0.1.0 pickled a vocabulary's attributes as they were."""
    if "_config" in state:
        return state
    config = {"tokens": state["_tokens"], "blank_index": state["_blank_index"], **state["_options"]}
    gone = (
        "_tokens",
        "_blank_index",
        "_options",
        "_spelling",
        "_unknown_id",
        "_pieces",
        "_sorted_ids",
    )
    return {name: x for name, x in state.items() if name not in gone} | {
        "_config": {"format_version": 1, **config}
    }


def vocabulary_config(config: Mapping[str, Any]) -> dict[str, Any]:
    """Format 1 stored no decisions, so this repeats the guesses of release 0.1.0."""
    if config.get("format_version") != 1:
        return dict(config)
    tokens, separator = list(config["tokens"]), config.get("word_separator")
    blank = config.get("blank_index", 0) % len(tokens)
    spoken, guess, kind = tokens[:blank] + tokens[blank + 1 :], separator is None, "characters"
    if separator in (None, "▁") and any(x.startswith("▁") for x in spoken):
        kind = "longest"
    elif guess and any(re.match("##[^#]", token) for token in spoken):
        kind = "wordpiece"
    elif guess:
        separator = next((token for token in " |" if token in spoken), None)
    return {
        "format_version": 2,
        "tokens": tokens,
        "blank_index": blank,
        "kind": kind,
        "word_separator": separator,
        "marks_first_word": guess and kind != "characters",
        "silent_tokens": sorted({x for x in spoken if x.lower() in _SILENT_IN_FORMAT_1.split()}),
        "unknown_token": config.get("unknown_token"),
    }


def search_config(config: dict[str, Any], vocabulary: Any) -> dict[str, Any]:
    """Moves an earlier search onto today's. Those of release 0.1.0 have no version."""
    from tf_ctc_ops.numpy._decoder import settings

    if (version := config.get("version", 1)) > 2:
        return config
    alphabet, fit = vocabulary._alphabet(), config["fit"]
    if version == 1:
        # That release read a model of characters as one of tokens.
        is_of_characters = fit and fit["unit"] == "token" and not alphabet.has_subwords
        fit = fit and {
            "unit": "character" if is_of_characters else fit["unit"],
            "space_word": fit["space_name"] or "",
        }
        config = config | {"fit": fit, "pronounces": False, "follows_lexicon": True}
    weights = settings.default_weights(alphabet, fit and fit["unit"], config["weights"], version)
    return config | {"version": 3, "weights": weights, "pattern": "", "calibration": None}


def decoder_state(state: dict[str, Any]) -> dict[str, Any]:
    """Releases 0.1.0 and 0.2.0 pickled a decoder's private search object."""
    if "_config" in state:
        return state
    old = vars(state["_search"])
    config = {**old, **old["thresholds"], **old["_attributes"], "input_kind": old["_input_kind"]}
    names = "unit", "case", "space_name"
    if "tokens_are_words" not in config:
        names, config["version"] = ("unit", "space_word", "is_numbered"), 2
    config["fit"] = old["fit"] and dict(zip(names, old["fit"], strict=True))
    config["hotwords"] = old["hotwords"].items()
    stored = {
        "vocabulary": old["vocabulary"].get_config(),
        "search": search_config(config, old["vocabulary"]),
    }
    return state | {"_config": stored}


def aligner_state(state: dict[str, Any]) -> dict[str, Any]:
    """Release 0.2.0 pickled an op's inputs too."""
    return {name: value for name, value in state.items() if name != "_constants"}
