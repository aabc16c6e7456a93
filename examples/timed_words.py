"""From a speech model's emissions to timed words, a second at a time.

Without arguments it decodes made-up emissions of one sentence, with a tiny language model.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from tf_ctc_ops.numpy import Decoder, LanguageModel, Vocabulary

TINY_MODEL = r"""
\data\
ngram 1=5

\1-grams:
-3 <unk>
-0.6 THE
-0.9 CAT
-0.9 SAT
-0.6 </s>

\end\
"""


def made_up_emissions() -> tuple[Vocabulary, np.typing.NDArray[np.float32]]:
    vocabulary = Vocabulary("|ACEHKST", add_blank=True)
    spikes = vocabulary.encode("THE CAT SAT")
    logits = np.zeros((6 * len(spikes), len(vocabulary)), np.float32)
    logits[:, vocabulary.blank_index] = 10
    logits[2 + 6 * np.arange(len(spikes)), spikes] = 20
    logits[2 + 6 * 4, vocabulary.tokens.index("K")] = 21  # The model hears "KAT".
    return vocabulary, logits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--logits", type=Path, help="a .npy file of shape [frames, classes]")
    parser.add_argument("--vocabulary", type=Path, help="such as vocab.json")
    parser.add_argument("--arpa", type=Path)
    parser.add_argument("--hotwords", nargs="*", default=[])
    parser.add_argument("--frames-per-second", type=int, default=50)
    options = parser.parse_args()
    if bool(options.logits) != bool(options.vocabulary):
        parser.error("--logits and --vocabulary go together")

    model = LanguageModel.from_file(options.arpa) if options.arpa else None
    if options.logits:
        vocabulary, logits = Vocabulary.from_file(options.vocabulary), np.load(options.logits)
    else:
        vocabulary, logits = made_up_emissions()
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "tiny.arpa").write_text(TINY_MODEL)
            model = model or LanguageModel.from_file(Path(folder, "tiny.arpa"))

    decoder = Decoder(vocabulary, language_model=model, hotwords=options.hotwords)
    rate = options.frames_per_second
    stream = decoder.stream()
    for begin in range(0, len(logits), rate):
        stream.step(logits[begin : begin + rate])
        print("so far:", stream.result(final=False).text)

    for text, start, end, confidence in stream.result().words:
        print(f"{start / rate:6.2f} s to {end / rate:6.2f} s  {confidence:4.0%}  {text}")


if __name__ == "__main__":
    main()
