"""How a model of tokens writes each token as one of its words."""

from collections.abc import Sequence

from tf_ctc_ops.numpy._vocabulary import special_tokens
from tf_ctc_ops.numpy._vocabulary.vocabulary import Vocabulary

SPACE_WORD = "<space>"


def word_for(token: str) -> str:
    """A model's words are split at white space, so a token cannot be or hold any."""
    if special_tokens.is_unknown(token):
        return "<unk>"
    return SPACE_WORD if token == " " else b"_".join(token.encode().split(b" ")).decode()


class TokenWords:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary, self.words = vocabulary, list(map(word_for, vocabulary.tokens))

    def spell_out(self, texts: Sequence[str]) -> list[str]:
        """Writes each text as its tokens, in their letter case and with spaces between them."""
        rows = self.vocabulary._encoder()(texts, fits=True)
        return [" ".join([self.words[c] for c in row.tolist()]) for row in rows]
