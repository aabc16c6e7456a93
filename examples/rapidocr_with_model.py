"""Puts a language model behind RapidOCR, and reads a picture with and without it.

It needs `pip install rapidocr onnxruntime`, and no TensorFlow.
"""

import argparse
from typing import Any

import numpy as np
from rapidocr import RapidOCR

from tf_ctc_ops.numpy import Decoder, LanguageModel, Vocabulary


def use_language_model(engine: RapidOCR, model: LanguageModel) -> None:
    """Replaces the engine's greedy decoder, and keeps its boxes for lines and for words."""
    # The engine loads its recogniser when it first needs it.
    recogniser = engine.text_rec or engine._load_rec_model()
    greedy = recogniser.postprocess_op
    decoder = Decoder(Vocabulary(greedy.character, 0, " "), language_model=model)

    def decode(probabilities: Any, *arguments: Any, **options: Any) -> Any:
        # RapidOCR finds its boxes on the best path, so it gets frames that have only ours.
        paths = np.zeros_like(probabilities)
        paths[..., 0] = 1e-30
        for path, out in zip(paths, decoder(probabilities), strict=True):
            for token in out.tokens:
                path[token.start : token.end, token.id] = token.confidence
        return greedy(paths, *arguments, **options)

    recogniser.postprocess_op = decode


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture")
    parser.add_argument("corpus", help="text like the picture's, with a sentence on each line")
    options = parser.parse_args()
    engine = RapidOCR()
    print("without:", *(engine(options.picture).txts or ()), sep="\n  ")
    use_language_model(engine, LanguageModel.from_text(options.corpus, 6, unit="character"))
    out = engine(options.picture, return_word_box=True)
    print("with:", *(out.txts or ()), sep="\n  ")
    for line in out.word_results if out.txts else ():
        print("left edges:", *(f"{word}@{box[0][0]}" for word, _, box in line))


if __name__ == "__main__":
    main()
