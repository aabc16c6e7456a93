"""What each token contributes to a text, as bytes with a space for a word boundary."""

import re
from collections.abc import Sequence
from typing import NamedTuple

SILENT = {"<pad>", "<s>", "</s>", "<blank>", "<blk>", "<sos/eos>", "[pad]", "[cls]", "[sep]"}
BYTE_TOKEN = re.compile(r"<0x([0-9A-F]{2})>")


class Spelling(NamedTuple):
    pieces: tuple[bytes, ...]
    word_separator: str | None
    marks_first_word: bool


def spell(tokens: Sequence[str], blank_index: int, word_separator: str | None) -> Spelling:
    spoken = [token for index, token in enumerate(tokens) if index != blank_index]
    if word_separator is not None and word_separator not in spoken:
        raise ValueError(f"word_separator {word_separator!r} is not among the tokens")
    # Subword vocabularies often hold "|" as plain punctuation.
    guess = word_separator is None
    sentencepiece = any(token.startswith("▁") for token in spoken) and word_separator in (None, "▁")
    wordpiece = guess and not sentencepiece and any(re.match("##[^#]", token) for token in spoken)
    if guess and not sentencepiece and not wordpiece:
        word_separator = next((token for token in " |" if token in spoken), None)

    def piece(index: int, token: str) -> bytes:
        if index == blank_index or token.lower() in SILENT:
            return b""
        if token == word_separator:
            return b" "
        if byte := BYTE_TOKEN.fullmatch(token):
            return bytes.fromhex(byte[1])
        if sentencepiece:
            return token.replace("▁", " ").encode()
        if wordpiece:
            return (token[2:] if token.startswith("##") and token != "##" else " " + token).encode()
        return token.encode()

    pieces = tuple(piece(index, token) for index, token in enumerate(tokens))
    return Spelling(pieces, word_separator, wordpiece or (sentencepiece and guess))
