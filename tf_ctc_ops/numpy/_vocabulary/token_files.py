"""Chooses the reader for a file of tokens, and reads those that have a token on each line."""

import os
import re

from tf_ctc_ops._base import files
from tf_ctc_ops.numpy._vocabulary import (
    conventions,
    json_files,
    model_folders,
    paddle_files,
    sentencepiece_files,
    special_tokens,
)
from tf_ctc_ops.numpy._vocabulary.rules import infer_rules
from tf_ctc_ops.numpy._vocabulary.token_list import TokenList, in_id_order

_NUMBERED = re.compile(r"(.*?)[ \t]+([0-9]+)[ \t]*")
# fairseq puts these before its dictionary's tokens, and trains with the first as the blank.
_FAIRSEQ_SPECIALS = "<s>", "<pad>", "</s>", "<unk>"


def _are_counts(numbers: list[int]) -> bool:
    """fairseq lists the commonest token first. Ids that fall would have at most one gap."""
    is_falling = numbers == sorted(numbers, reverse=True) and numbers[0] > 0
    return is_falling and (len({*numbers}) < len(numbers) or numbers[0] > len(numbers))


def _without_disambiguation_symbols(tokens: list[str]) -> list[str]:
    """icefall and Kaldi end their lists in #0, #1 and so on, which only their graphs use."""
    first = tokens.index("#0") if "#0" in tokens else len(tokens)
    is_run = all(token == f"#{n}" for n, token in enumerate(tokens[first:]))
    return tokens[:first] if is_run else tokens


def _is_from_nemo(tokens: list[str]) -> bool:
    """NeMo rewrites SentencePiece's pieces with ##, keeps the bare mark, and drops <unk>."""
    has_continuations = any(re.match("##[^#]", token) for token in tokens)
    has_specials = any(map(special_tokens.is_special, tokens))
    return conventions.WORD_START in tokens and has_continuations and not has_specials


def _ends_in_the_space(lines: list[str], is_paddle: bool) -> bool:
    """A last line with one space is a token in a list that has no other word boundary."""
    if lines[-1] != " " or is_paddle:
        return lines[-1] == " "
    others = [line.strip(" \t") or line for line in lines[:-1]]
    rules, _ = infer_rules(["", *others], 0, None, None, None, None)
    return not any(b" " in spelling for spelling in rules.spellings())


def _from_lines(lines: list[str], free_id: int | None, is_paddle: bool) -> TokenList:
    filled = {number: line for number, line in enumerate(lines, 1) if line.strip(" \t")}
    numbered = {number: _NUMBERED.fullmatch(line) for number, line in filled.items()}
    if 2 * sum(map(bool, numbered.values())) > len(numbered):
        for number, match in numbered.items():
            if not match:
                raise ValueError(f"line {number} has no id, though others do: {filled[number]!r}")
        # A line with nothing but white space before its id is the space token.
        entries = [(match[1] or " ", int(match[2])) for match in numbered.values() if match]
        if _are_counts([number for _, number in entries]):
            return TokenList([*_FAIRSEQ_SPECIALS, *(token for token, _ in entries)], 0)
        return TokenList(_without_disambiguation_symbols(in_id_order(entries, free_id)))
    while lines and not lines[-1].strip(" \t") and not _ends_in_the_space(lines, is_paddle):
        lines = lines[:-1]
    # PaddleOCR counts an empty line as a class, and two of its own dictionaries have some.
    if "" in lines[1:] and not is_paddle:
        raise ValueError(
            f"line {lines.index('', 1) + 1} is empty. Remove it or, if it was the space token, "
            "put the space back"
        )
    tokens = [line.strip(" \t") or line[:1] for line in lines]
    if _is_from_nemo(tokens):
        return TokenList(["<unk>", *tokens], lacks_last_blank=True)
    return TokenList(tokens)


def _read(path: str, free_id: int | None, language: str | None, is_paddle: bool) -> TokenList:
    if files.is_folder(path):
        return model_folders.read_model_folder(path, language)
    suffix = os.path.splitext(re.sub(r"\.(gz|bz2|xz)$", "", path.lower()))[1]
    if suffix == ".json":
        return json_files.read_json(path, free_id, language)
    if language is not None:
        raise ValueError("language is only for a vocab.json that is nested by language")
    if suffix == ".model":
        return sentencepiece_files.read_model(path)
    if suffix in (".yaml", ".yml"):
        return paddle_files.read_yaml(path)
    if suffix == ".nemo":
        raise ValueError("this is a whole model; give its list of tokens instead")
    lines = files.split_lines(files.read_text(path))
    scored = sentencepiece_files.from_vocab_lines(lines) if suffix == ".vocab" else None
    return scored or _from_lines(lines, free_id, is_paddle)


def read_tokens(
    path: files.FilePath, free_id: int | None, language: str | None, is_paddle: bool
) -> TokenList:
    """A file with ids may leave `free_id` out, for a blank that will be added."""
    path = os.fspath(path)
    with files.naming(path):
        listed = _read(path, free_id, language, is_paddle)
        if not any(listed.tokens):
            raise ValueError("there are no tokens in it")
    return listed
