"""Reads the files in which people keep their tokens."""

import json
import os
import re
from pathlib import Path

from tf_ctc_ops._base import files

_NUMBERED = re.compile(r"(.*?)[ \t]+([0-9]+)[ \t]*")
_SCORED = re.compile(r"(.+?)[ \t]+[-+]?(?:[0-9]+\.?[0-9]*(?:e[-+]?[0-9]+)?|inf)[ \t]*")

Entries = list[tuple[str, int]]


def _from_json(text: str) -> list[str] | Entries:
    # Pairs, since a dict would lose a token that is listed twice.
    content = json.loads(text, object_pairs_hook=lambda pairs: [tuple(pair) for pair in pairs])
    expected = "expected a list of tokens, or an object that maps each token to its id"
    if not isinstance(content, list):
        raise ValueError(expected)
    for item in content:
        if not isinstance(item, str) and not (isinstance(item, tuple) and type(item[1]) is int):
            raise ValueError(f"{expected} as an integer, but found {item!r:.60}")
    return content


def _from_lines(text: str, scored: bool) -> list[str] | Entries:
    lines = files.split_lines(text)
    filled = [(number, line) for number, line in enumerate(lines, 1) if line.strip(" \t")]
    if (
        scored
        and filled
        and (scores := [_SCORED.fullmatch(line) for _, line in filled])
        and all(scores)
    ):
        return [match[1] for match in scores if match]
    numbered = {number: _NUMBERED.fullmatch(line) for number, line in filled}
    if 2 * sum(map(bool, numbered.values())) > len(numbered):
        for number, match in numbered.items():
            if not match:
                raise ValueError(
                    f"line {number} has no id, though others do: {lines[number - 1]!r}"
                )
        # A line with nothing but white space before its id is the space token.
        return [(match[1] or " ", int(match[2])) for match in numbered.values() if match]
    if "" in lines[1:]:
        raise ValueError(
            f"line {lines.index('', 1) + 1} is empty. Remove it or, if it was the space token, "
            "put the space back"
        )
    return [line.strip(" \t") or line[:1] for line in lines]


def _in_id_order(entries: Entries, free_id: int | None) -> list[str]:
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


def read_tokens(path: str | os.PathLike[str], free_id: int | None) -> list[str]:
    """The tokens in class order. A file with ids may leave `free_id` out."""
    text, suffix = files.read_text(path), Path(path).suffix.lower()
    try:
        if suffix == ".json":
            entries = _from_json(text)
        else:
            entries = _from_lines(text, scored=suffix == ".vocab")
        if not any(entries):
            raise ValueError("there are no tokens in it")
        pairs = [entry for entry in entries if isinstance(entry, tuple)]
        return _in_id_order(pairs, free_id) if pairs else list(map(str, entries))
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
