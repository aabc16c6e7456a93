"""The characters that a vocabulary can write. cc/tokenizer/alphabet.h has the rules."""

import ctypes
from collections.abc import Sequence

from tf_ctc_ops._base import arguments, native


class Alphabet:
    def __init__(self, tokens: Sequence[str], spellings: Sequence[bytes]) -> None:
        facts = (ctypes.c_bool * 2)()
        self.handle = native.library().TfCtcPrivateNewAlphabet(native.pack(spellings), facts)
        self.has_word_boundary, self.has_subwords = facts
        self.token_ids = {token: index for index, token in reversed(list(enumerate(tokens)))}

    def has_token(self, token: str) -> bool:
        return token in self.token_ids

    def lacks(self, text: str, *, in_any_case: bool = False) -> set[str]:
        """The text's characters that no token spells, other than white space."""
        lacking = native.library().TfCtcPrivateLacking(self.handle, text.encode(), in_any_case)
        return set(lacking.decode())

    def fit(self, text: str) -> str:
        """The text in the vocabulary's letter case and Unicode form, if it has only one."""
        return native.library().TfCtcPrivateFit(self.handle, text.encode()).decode()

    def respellings(self, phrase: str) -> list[str]:
        """The texts that a model may write for a phrase; see cc/tokenizer/respelling.h."""
        given = " ".join(phrase.split()).encode()
        forms = native.library().TfCtcPrivateRespell(self.handle, given).decode().split("\n")
        return [" ".join(x.split()) for x in forms if x.strip()]

    def check_spelled(self, name: str, phrases: Sequence[str]) -> None:
        lacking = self.lacks(" ".join(phrases), in_any_case=True)
        doubtful = [x for x in phrases if not lacking.isdisjoint(x)] if lacking else []
        if skipped := [x for x in doubtful if not self.respellings(x)]:
            arguments.warn(
                f"The tokens cannot spell {len(skipped)} of the {name}, such as {skipped[:5]}. "
                "They are skipped."
            )
