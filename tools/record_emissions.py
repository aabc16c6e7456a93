"""Trains the example recogniser, and records the emissions in tests/engine/decoder.

The lines are noisier than those that it learnt from. Their words are from the end of LICENSE, whose
start is the language models' corpus. Every fourth line is random, as in training.
"""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "examples"))

import keras  # noqa: E402
import numpy as np  # noqa: E402
import ocr_custom_loop  # noqa: E402
import recogniser  # noqa: E402
import text_lines  # noqa: E402

LINES, WORDS_IN_A_LINE, NOISE = 72, 5, 0.15
STEPS_PER_NAT = 8


def main() -> None:
    keras.utils.set_random_seed(0)
    images = keras.Input((text_lines.HEIGHT, None, 1))
    model = keras.Model(images, recogniser.logits_of(images))
    ocr_custom_loop.train(model, 1200)
    sentences = [
        re.findall("[a-z0-9]+", x) for x in (ROOT / "LICENSE").read_text().lower().split(".")
    ]
    cut = len(sentences) * 2 // 3
    words = [word for sentence in sentences[cut:] for word in sentence]
    rng, texts, rows = np.random.default_rng(1), [], []
    for line in range(LINES):
        start = line * WORDS_IN_A_LINE
        text = (
            " ".join(words[start : start + WORDS_IN_A_LINE])
            if line % 4
            else text_lines.random_text(rng)
        )
        image = text_lines.render(text, rng)
        logits = model((image + NOISE * rng.standard_normal(image.shape))[None, :, :, None])[
            0
        ].numpy()
        texts.append(text)
        rows.append(
            np.maximum(np.round(STEPS_PER_NAT * (logits - logits.max(1, keepdims=True))), -96)
        )
    np.savez_compressed(
        ROOT / "tests" / "engine" / "decoder" / "emissions.npz",
        steps=np.concatenate(rows).astype(np.int8),
        steps_per_nat=STEPS_PER_NAT,
        lengths=list(map(len, rows)),
        transcripts=texts,
        tokens=recogniser.VOCABULARY.tokens,
        corpus=[" ".join(sentence) for sentence in sentences[:cut] if sentence],
    )


if __name__ == "__main__":
    main()
