"""Text to classes and back."""

import copy
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from tf_ctc_ops import _migrations
from tf_ctc_ops._base import arguments, files, native
from tf_ctc_ops._base.derived import HasDerived, derived
from tf_ctc_ops.numpy._vocabulary import special_tokens, token_files
from tf_ctc_ops.numpy._vocabulary.alphabet import Alphabet
from tf_ctc_ops.numpy._vocabulary.encoding import Encoder
from tf_ctc_ops.numpy._vocabulary.rules import CLEAN_UP, NEW_IN_FORMAT_3, TokenRules
from tf_ctc_ops.numpy._vocabulary.token_list import TokenList, decide_rules

_Self = TypeVar("_Self", bound="Vocabulary")

FORMAT_VERSION = 3
# A list of subwords that is this long comes from a tokenizer, and not from a person.
_TRAINED_SIZE = 100


class Vocabulary(HasDerived):
    """The tokens of a model's classes: characters, subwords, bytes or phones.

    What is left as None is decided from the list as a whole, with a warning if that is a close
    call. `repr` shows what was decided.

    >>> vocabulary = Vocabulary("abc ", add_blank=True)
    >>> vocabulary.encode("a cab").tolist(), vocabulary.decode([1, 4, 2, -1])
    ([1, 4, 3, 1, 2], 'a b')
    >>> vocabulary
    <Vocabulary of 5 classes, kind='characters', blank_index=0, word_separator=' '>

    Args:
        tokens: every class in order, the blank included.
        blank_index: negative values count from the end. By default it is the token that is named
            as a blank. Without one it is class 0 or, if that writes text, the padding.
        word_separator: the token between words, for a list of characters.
        add_blank: inserts a blank at `blank_index`, for tokens that have none.
        unknown_token: the token that `encode` gives for a character that it cannot spell,
            instead of an error.
        kind: `"characters"`, `"wordpiece"`, `"bpe"`, `"unigram"`, or `"longest"` for other
            subwords without scores. It says how `encode` cuts words. Without scores, `"bpe"` takes
            the list's order for that of the merges, as SentencePiece writes it.
        scores: SentencePiece's score for each of `tokens`.
        convention: how the tokens write text: `"plain"`, `"sentencepiece"`, `"wordpiece"`,
            `"nemo"`, `"flashlight"`, `"@@"`, `"</w>"`, `"gpt2"`, `"icefall"`, `"base64"`, or
            `"words"` if each is a word or a phone.
    """

    _in_tensorflow = False
    _guesses_cuts = False

    def __init__(
        self,
        tokens: Iterable[str],
        blank_index: int | None = None,
        word_separator: str | None = None,
        *,
        add_blank: bool = False,
        unknown_token: str | None = None,
        kind: str | None = None,
        scores: Iterable[float] | None = None,
        convention: str | None = None,
    ) -> None:
        if isinstance(tokens, (Mapping, set, frozenset)):
            raise TypeError(f"tokens must be in class order, which a {type(tokens).__name__} hides")
        texts = [t.decode() if isinstance(t, bytes) else t for t in tokens]
        if not texts or not all(isinstance(token, str) for token in texts):
            raise TypeError("tokens must be one or more strings")
        listed = TokenList(
            list(map(str, texts)),
            word_separator=word_separator,
            unknown_token=unknown_token,
            needs_unknown_token=True,
            kind=kind,
            convention=convention,
            scores=None if scores is None else list(map(float, scores)),
        )
        self._set_up(listed, blank_index, add_blank)

    def _set_up(self, listed: TokenList, blank_index: int | None, add_blank: bool) -> None:
        self._rules, doubts = decide_rules(listed, blank_index, add_blank)
        for doubt in doubts:
            arguments.warn(doubt)
        is_trained = len(self) >= _TRAINED_SIZE and any(len(x) > 1 for x in self._spellings())
        self._guesses_cuts = (
            is_trained
            and listed.kind is None
            and self.convention != "words"
            and (self.kind == "longest" or listed.lacks_last_blank)
        )

    @classmethod
    def _of(cls: type[_Self], other: Any) -> _Self:
        """Takes a vocabulary of either side."""
        if not isinstance(other, Vocabulary):
            raise TypeError(
                f"vocabulary must be a tf_ctc_ops.Vocabulary, not {type(other).__name__}"
            )
        if isinstance(other, cls) and other._in_tensorflow == cls._in_tensorflow:
            return other
        vocabulary = cls.__new__(cls)
        vocabulary._rules, vocabulary._guesses_cuts = other._rules, other._guesses_cuts
        return vocabulary

    @classmethod
    def from_file(
        cls: type[_Self],
        path: files.FilePath,
        blank_index: int | None = None,
        word_separator: str | None = None,
        *,
        add_blank: bool = False,
        unknown_token: str | None = None,
        kind: str | None = None,
        language: str | None = None,
        add_space: bool = False,
        convention: str | None = None,
    ) -> _Self:
        """Reads the tokens of Hugging Face, SentencePiece, NeMo, icefall, ESPnet and others.

        Args:
            path: a file, or a Hugging Face or PaddleOCR model's folder. The docs list the formats.
            blank_index, word_separator, add_blank, unknown_token, kind, convention: as for the
                constructor. They override what the file says.
            language: picks from a `vocab.json` that is nested by language, as that of MMS is.
            add_space: appends a class for the space, as PaddleOCR's `use_space_char` does.

        Raises:
            ValueError: naming the file and what is wrong with it.
        """
        free_id = (blank_index or 0) if add_blank else None
        listed = token_files.read_tokens(path, free_id, language, is_paddle=add_space)
        if add_space and not (listed.is_complete and listed.tokens[-1] == " "):
            listed.tokens.append(" ")
            listed.scores = listed.scores and [*listed.scores, 0.0]
            # Some of PaddleOCR's dictionaries have a space already, and it trains on the later one.
            listed.rules["last_duplicate_wins"] = True
        listed = listed.overridden(
            word_separator=word_separator,
            unknown_token=unknown_token,
            kind=kind,
            convention=convention,
        )
        vocabulary = cls.__new__(cls)
        vocabulary._set_up(listed, blank_index, add_blank and not listed.is_complete)
        return vocabulary

    @property
    def tokens(self) -> list[str]:
        return list(self._rules.tokens)

    @property
    def kind(self) -> str:
        return self._rules.kind

    @property
    def convention(self) -> str:
        return self._rules.convention_name

    @property
    def blank_index(self) -> int:
        """This is never negative."""
        return self._rules.blank_index

    @property
    def word_separator(self) -> str | None:
        return self._rules.word_separator

    def __len__(self) -> int:
        return len(self._rules.tokens)

    def __repr__(self) -> str:
        unusual = f"convention={self.convention!r}, " if self._rules.convention else ""
        return (
            f"<Vocabulary of {len(self)} classes, kind={self.kind!r}, {unusual}"
            f"blank_index={self.blank_index}, word_separator={self.word_separator!r}>"
        )

    @derived
    def _spellings(self) -> tuple[bytes, ...]:
        return self._rules.spellings()

    def _spoken_spellings(self) -> list[bytes]:
        """To an aligner, a spelling that is not UTF-8 is speech whose letters are unknown."""

        def spoken(token: str, spelling: bytes) -> bytes:
            if spelling and special_tokens.is_unknown(token):
                return b"\xff"
            # A token such as <noise> or [laughter] is not speech, and does not spell its name.
            is_name = (
                spelling.strip().lower() == token.encode().lower()
                and special_tokens.is_special(token)
            )
            return b"" if is_name else spelling

        return list(map(spoken, self._rules.tokens, self._spellings()))

    @derived
    def _alphabet(self) -> Alphabet:
        return Alphabet(self._rules.tokens, self._spellings())

    @derived
    def _encoder(self) -> Encoder:
        if self._guesses_cuts:
            arguments.warn(
                "These subwords have no scores, so encode takes the longest that fit, and the "
                "model's own tokenizer may cut words elsewhere. Read its tokenizer.json or .model "
                f"file instead, or set kind={self.kind!r} to accept this."
            )
        return Encoder(self._rules)

    def encode(self, texts: Any) -> Any:
        """Gives an int32 vector for one string, and a list of them for a list.

        A run of white space is one word boundary. Letter case and Unicode forms are the caller's
        to match, unless the tokens came with their own normaliser.

        Raises:
            ValueError: naming a character that no token spells, or a text that is almost all
                unknown.
        """
        is_one = isinstance(texts := arguments.as_plain(texts), (str, bytes))
        rows = self._encoder()(arguments.as_strings("texts", [texts] if is_one else texts))
        return rows[0] if is_one else rows

    def decode(self, ids: Any) -> Any:
        """Gives a string for a vector of classes, and a list for several vectors.

        Blanks, negative ids and control tokens such as `<s>` are left out, and repeats are kept.
        Words have single spaces between them.
        """
        is_matrix = len(getattr(ids, "shape", ())) > 1
        ids, spellings = list(map(arguments.as_plain, arguments.as_plain(ids))), self._spellings()
        if is_matrix or any(isinstance(row, (list, tuple)) for row in ids):
            return [Vocabulary.decode(self, row) for row in ids]
        if not all(isinstance(c, int) for c in ids):
            raise TypeError("ids must be integers")
        if max(ids, default=0) >= len(self):
            raise ValueError(f"there is no class {max(ids)} among {len(self)}")
        text = native.library().TfCtcPrivateToValidUtf8(
            b"".join(spellings[c] for c in ids if c >= 0)
        )
        text = " ".join(filter(None, text.decode().split(" ")))
        for spaced in CLEAN_UP if self._rules.cleans_up else ():
            text = text.replace(spaced, spaced.strip())
        return text

    def get_config(self) -> dict[str, Any]:
        """Plain values, from which any later release's `from_config` builds the same."""
        fields = copy.deepcopy(vars(self._rules))
        if any(fields[name] for name in NEW_IN_FORMAT_3):
            return {"format_version": FORMAT_VERSION, **fields}
        # A model of tokens holds this, and stored streams fit only a model of the same bytes.
        return {"format_version": 2} | {x: y for x, y in fields.items() if x not in NEW_IN_FORMAT_3}

    @classmethod
    def from_config(cls: type[_Self], config: Mapping[str, Any]) -> _Self:
        vocabulary = cls.__new__(cls)
        vocabulary.__setstate__({"_config": config})
        return vocabulary

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__() | {"_config": self.get_config()}
        del state["_rules"]
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(_migrations.vocabulary_state(state))
        fields = copy.deepcopy(_migrations.vocabulary_config(vars(self).pop("_config")))
        if (version := fields.pop("format_version", None)) not in (2, FORMAT_VERSION):
            raise ValueError(
                f"this vocabulary is stored in format {version}, and this release of tf_ctc_ops "
                f"reads formats 1 to {FORMAT_VERSION}; upgrade tf_ctc_ops"
            )
        self._rules = TokenRules(**fields)


def check_classes(vocabulary: Vocabulary | None, classes: int | None) -> None:
    if vocabulary is not None and classes not in (None, len(vocabulary)):
        raise ValueError(
            f"the logits have {classes} classes, but the vocabulary has {len(vocabulary)}, "
            "counting the blank"
        )
