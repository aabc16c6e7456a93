"""Puts a language model behind RapidOCR, and reads a picture with and without it.

It needs `pip install rapidocr onnxruntime`, and no TensorFlow.
"""

import argparse
from typing import Any

from rapidocr import RapidOCR

import tf_ctc_ops.numpy as ctc


def use_language_model(engine: RapidOCR, model: ctc.LanguageModel) -> None:
    """Replaces the engine's greedy decoder. It can then give boxes for lines, but not for words."""
    # The engine loads its recogniser when it first needs it.
    recogniser = engine.text_rec or engine._load_rec_model()
    vocabulary = ctc.Vocabulary(recogniser.postprocess_op.character, 0, " ")
    decoder = ctc.Decoder(vocabulary, language_model=model)

    def decode(probabilities: Any, *_: Any, **__: Any) -> tuple[list[tuple[str, float]], list[Any]]:
        # RapidOCR drops a line whose mean confidence is low.
        return [
            (out.text, sum(token.confidence for token in out.tokens) / max(len(out.tokens), 1))
            for out in decoder(probabilities)
        ], []

    recogniser.postprocess_op = decode


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture")
    parser.add_argument("corpus", help="text like the picture's, with a sentence on each line")
    options = parser.parse_args()
    engine = RapidOCR()
    print("without:", *(engine(options.picture).txts or ()), sep="\n  ")
    use_language_model(engine, ctc.LanguageModel.from_text(options.corpus, 6, unit="character"))
    print("with:", *(engine(options.picture).txts or ()), sep="\n  ")


if __name__ == "__main__":
    main()
