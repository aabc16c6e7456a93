"""A list of tokens, with whatever its file says about them, on its way to `TokenRules`."""

import collections
import dataclasses
import math
from collections.abc import Iterable
from typing import Any

from tf_ctc_ops._base import arguments
from tf_ctc_ops.numpy._vocabulary import conventions, special_tokens
from tf_ctc_ops.numpy._vocabulary.rules import NEW_IN_FORMAT_3, TokenRules, infer_rules


@dataclasses.dataclass
class TokenList:
    """A field is None if the file does not say. `Vocabulary.from_file`'s arguments override it."""

    tokens: list[str]
    blank_index: int | None = None
    word_separator: str | None = None
    unknown_token: str | None = None
    needs_unknown_token: bool = False  # A file may name one that is the blank, or is silent.
    kind: str | None = None
    convention: str | None = None
    scores: list[float] | None = None
    lacks_last_blank: bool = False  # The toolkit appends a blank, which its file leaves out.
    is_complete: bool = False  # The reader has added the blank and the space, as the toolkit does.
    rules: dict[str, Any] = dataclasses.field(default_factory=dict)  # More fields of `TokenRules`.

    def overridden(self, **options: Any) -> "TokenList":
        """An option that contradicts a tokenizer's file also sets its declared steps aside."""
        given = {name: x for name, x in options.items() if x not in (None, getattr(self, name))}
        given["needs_unknown_token"] = options["unknown_token"] is not None
        if "convention" not in given and given.get("kind") not in ("characters", "wordpiece"):
            return dataclasses.replace(self, **given)
        rules = {name: x for name, x in self.rules.items() if name not in NEW_IN_FORMAT_3}
        given.setdefault("convention", None)
        return dataclasses.replace(self, **given, rules=rules)


def in_id_order(entries: Iterable[tuple[str, int]], free_id: int | None) -> list[str]:
    """The ids must run from 0 without gaps, except that `free_id` may be left out."""
    by_id: dict[int, str] = {}
    for token, index in entries:
        if index in by_id:
            raise ValueError(f"{by_id[index]!r} and {token!r} both have id {index}")
        by_id[index] = token
    leaves_room = free_id is not None and free_id >= 0 and free_id not in by_id
    wanted = [i for i in range(len(by_id) + leaves_room) if not leaves_room or i != free_id]
    for index in wanted[: len(by_id)]:
        if index not in by_id:
            raise ValueError(
                f"no token has id {index}; ids must run from 0 without gaps, except that "
                "add_blank=True fills blank_index"
            )
    return [by_id[index] for index in sorted(by_id)]


def _names(listed: TokenList, tokens: list[str]) -> list[str]:
    return conventions.names_of(tokens, listed.convention or conventions.recognise(tokens)[0])


def decide_rules(
    listed: TokenList, blank_index: int | None, add_blank: bool
) -> tuple[TokenRules, list[str]]:
    """Gives the rules for a list, and warnings about what they assume."""
    tokens, scores, was_given = listed.tokens, listed.scores, blank_index is not None
    if scores is not None and (len(scores) != len(tokens) or any(map(math.isnan, scores))):
        raise ValueError(f"scores must have a number for each of the {len(tokens)} tokens")
    if listed.convention is not None:
        arguments.check_choice("convention", listed.convention, list(conventions.CONVENTIONS))
    if add_blank or (listed.lacks_last_blank and not was_given):
        default = -1 if listed.lacks_last_blank else 0
        size = len(tokens) + 1
        blank = arguments.as_blank_index(blank_index if was_given else default, size) % size
        tokens = [*tokens[:blank], "<blank>", *tokens[blank:]]
        scores = scores and [*scores[:blank], 0.0, *scores[blank:]]
    elif was_given:
        blank = arguments.as_blank_index(blank_index, len(tokens)) % len(tokens)
    elif listed.blank_index is not None:
        blank = listed.blank_index
    else:
        blank = special_tokens.choose_blank(_names(listed, tokens))
    if listed.kind == "unigram" and scores is None:
        raise ValueError("kind='unigram' needs scores")
    rules, doubts = infer_rules(
        tokens, blank, listed.word_separator, listed.kind, listed.convention, scores
    )
    (name,) = conventions.names_of([tokens[blank]], rules.convention_name)
    is_declared = was_given or listed.blank_index is not None
    doubts += filter(None, [special_tokens.doubt_about_blank(name, blank, is_declared)])
    # A tokenizer calls these two special as well, but they write text.
    declared = {*listed.rules.get("silent_tokens", ())} - {
        listed.unknown_token,
        rules.word_separator,
    }
    changes: dict[str, Any] = listed.rules | {
        "silent_tokens": sorted({*rules.silent_tokens, *declared}),
        "unknown_token": listed.unknown_token,
        "respellings": (rules.respellings or {}) | listed.rules.get("respellings", {}) or None,
    }
    rules = dataclasses.replace(rules, **changes)

    spoken = (x for x, text in zip(tokens, rules.encoded_texts(), strict=True) if text)
    counts = collections.Counter(spoken)
    repeated = [token for token, count in counts.items() if count > 1]
    if repeated and not rules.last_duplicate_wins:
        doubts.append(f"Tokens {repeated[:5]} are listed twice; encode uses the first.")
    if lacking := {token for pair in rules.merges or () for token in pair}.difference(tokens):
        raise ValueError(f"a merge has {min(lacking)!r}, which is not among the tokens")
    if rules.unknown_token not in counts or rules.unknown_token in rules.silent_tokens:
        if rules.unknown_token is not None and listed.needs_unknown_token:
            raise ValueError(
                f"unknown_token {rules.unknown_token!r} is not among the tokens that spell text"
            )
        rules = dataclasses.replace(rules, unknown_token=None)
    return rules, doubts
