"""Reads SentencePiece's `.model` and `.vocab` files."""

import base64
import re

from tf_ctc_ops._base import files
from tf_ctc_ops.numpy._vocabulary import conventions, special_tokens
from tf_ctc_ops.numpy._vocabulary.token_list import TokenList

_SCORED = re.compile(r"(.+?)[ \t]+([-+]?(?:[0-9]+\.?[0-9]*(?:e[-+]?[0-9]+)?|inf))[ \t]*")


def from_vocab_lines(lines: list[str]) -> TokenList | None:
    """Gives None unless every line has a piece and its score."""
    filled = [line for line in lines if line.strip(" \t")]
    matches = [match for line in filled if (match := _SCORED.fullmatch(line))]
    if not matches or len(matches) < len(filled):
        return None
    tokens = [match[1] for match in matches]
    # A symbol that the user defined scores "0". The first piece that BPE learned scores "-0".
    unscored = [match[1] for match in matches if match[2] == "0" and len(match[1]) > 1]
    whole = [
        x for x in unscored if not special_tokens.is_unknown(x) and not special_tokens.byte_of(x)
    ]
    has_first_piece = any(match[2] == "-0" for match in matches)
    return TokenList(
        tokens,
        unknown_token=next(filter(special_tokens.is_unknown, tokens), None),
        scores=[float(match[2]) for match in matches],
        rules={"whole_tokens": whole if has_first_piece else []},
    )


def read_model(path: str) -> TokenList:
    try:
        from google.protobuf.message import DecodeError
        from sentencepiece import sentencepiece_model_pb2 as schema
    except ImportError as error:
        raise ImportError(
            f"reading {path} needs sentencepiece: pip install sentencepiece. The .vocab file that "
            "was written beside it needs no package."
        ) from error
    with files.open_file(path) as file:
        content = b"".join(file.byte_chunks())
    try:
        model = schema.ModelProto.FromString(content)
    except DecodeError:
        raise ValueError("this is not a SentencePiece model, or it is damaged") from None
    if not model.HasField("normalizer_spec"):
        raise ValueError("this is not a SentencePiece model, or it is truncated")
    trainer, types = model.trainer_spec, schema.ModelProto.SentencePiece
    if trainer.treat_whitespace_as_suffix or trainer.model_type == trainer.WORD:
        raise ValueError("only SentencePiece models whose subwords start with ▁ are supported")

    def pieces_of(*wanted: int) -> list[str]:
        return [piece.piece for piece in model.pieces if piece.type in wanted]

    tokens = [piece.piece for piece in model.pieces]
    # icefall trains on a text whose bytes it has written as characters.
    has_bytes = conventions.recognise(tokens)[0] == "icefall"
    return TokenList(
        tokens,
        convention="icefall" if has_bytes else "sentencepiece",
        unknown_token=next(iter(pieces_of(types.UNKNOWN)), None),
        # A model of characters is BPE without anything to merge.
        kind="unigram" if trainer.model_type == trainer.UNIGRAM else "bpe",
        scores=[piece.score for piece in model.pieces],
        rules={
            "marks_first_word": model.normalizer_spec.add_dummy_prefix,
            "character_map": base64.b64encode(model.normalizer_spec.precompiled_charsmap).decode(),
            "silent_tokens": pieces_of(types.CONTROL),
            "whole_tokens": pieces_of(types.USER_DEFINED),
        },
    )
