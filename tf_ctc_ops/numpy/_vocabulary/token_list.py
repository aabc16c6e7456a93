"""A list of tokens, with whatever its file says about them, on its way to `TokenRules`."""

import collections
import dataclasses
import math
from collections.abc import Iterable
from typing import Any

from tf_ctc_ops._base import arguments
from tf_ctc_ops.numpy._vocabulary import conventions
from tf_ctc_ops.numpy._vocabulary.conventions import TokenRules


@dataclasses.dataclass
class TokenList:
    """A field is None if the file does not say. `Vocabulary.from_file`'s arguments override it."""

    tokens: list[str]
    blank_token: str | None = None
    word_separator: str | None = None
    unknown_token: str | None = None
    kind: str | None = None
    scores: list[float] | None = None
    lacks_last_blank: bool = False  # The toolkit appends a blank, which its file leaves out.
    rules: dict[str, Any] = dataclasses.field(default_factory=dict)  # More fields of `TokenRules`.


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


def decide_rules(
    listed: TokenList, blank_index: int | None, add_blank: bool
) -> tuple[TokenRules, list[str]]:
    """Gives the rules for a list, and warnings about what they assume."""
    tokens, scores, was_given = listed.tokens, listed.scores, blank_index is not None
    if scores is not None and (len(scores) != len(tokens) or any(map(math.isnan, scores))):
        raise ValueError(f"scores must have a number for each of the {len(tokens)} tokens")
    if add_blank or (listed.lacks_last_blank and not was_given):
        default = -1 if listed.lacks_last_blank else 0
        size = len(tokens) + 1
        blank = arguments.as_blank_index(blank_index if was_given else default, size) % size
        tokens = [*tokens[:blank], "<blank>", *tokens[blank:]]
        scores = scores and [*scores[:blank], 0.0, *scores[blank:]]
    elif was_given:
        blank = arguments.as_blank_index(blank_index, len(tokens)) % len(tokens)
    elif listed.blank_token is not None:
        blank = tokens.index(listed.blank_token)
    else:
        blank = conventions.choose_blank(tokens)
    if listed.kind == "unigram" and scores is None:
        raise ValueError("kind='unigram' needs scores")
    rules, doubts = conventions.infer_rules(
        tokens, blank, listed.word_separator, listed.kind, scores
    )
    doubts += filter(None, [conventions.doubt_about_blank(tokens, blank, was_given)])
    silent = sorted({*rules.silent_tokens, *listed.rules.get("silent_tokens", ())})
    changes: dict[str, Any] = listed.rules | {
        "silent_tokens": silent,
        "unknown_token": listed.unknown_token,
    }
    rules = dataclasses.replace(rules, **changes)

    spoken = (token for token, spelling in zip(tokens, rules.spellings(), strict=True) if spelling)
    counts = collections.Counter(spoken)
    repeated = [token for token, count in counts.items() if count > 1]
    if repeated and not rules.last_duplicate_wins:
        doubts.append(f"Tokens {repeated[:5]} are listed twice; encode uses the first.")
    if lacking := {token for pair in rules.merges or () for token in pair}.difference(tokens):
        raise ValueError(f"a merge has {min(lacking)!r}, which is not among the tokens")
    if rules.unknown_token is not None and rules.unknown_token not in counts:
        raise ValueError(
            f"unknown_token {rules.unknown_token!r} is not among the tokens that spell text"
        )
    return rules, doubts
