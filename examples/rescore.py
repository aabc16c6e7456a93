"""Rescores a decoder's best texts with a causal language model from the Hugging Face hub.

It needs `pip install jiwer torch transformers`, and no TensorFlow. Each set is an .npz with
`logits` [sum of T, C], the rows' `lengths` and their `transcripts`.
"""

import argparse
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jiwer
import numpy as np
import torch
import transformers

from tf_ctc_ops.numpy import Decoder, Transcript


class NeuralModel:
    def __init__(self, name: str) -> None:
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        self._model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)

    @torch.inference_mode()
    def log_probabilities(self, texts: Sequence[str]) -> list[float]:
        """A text may start or stop inside a sentence, so a space leads and no end is scored."""
        start = self._tokenizer.bos_token_id
        start = self._tokenizer.eos_token_id if start is None else start
        # Speech models often write capitals alone, which a model of ordinary text has rarely seen.
        texts = [text.lower() for text in texts] if "".join(texts).isupper() else texts
        encoded = self._tokenizer(
            [f" {text}" for text in texts], add_special_tokens=False
        ).input_ids
        rows = [torch.tensor([start, *ids, start]) for ids in encoded]
        ids = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=start)
        logits = self._model(ids[:, :-1]).logits
        costs = torch.nn.functional.cross_entropy(
            logits.flatten(0, 1), ids[:, 1:].flatten(), reduction="none"
        ).view(len(rows), -1)
        return [-float(row[: len(x)].sum()) for row, x in zip(costs, encoded, strict=True)]


class Candidate(NamedTuple):
    text: str
    score: float
    neural_score: float


def candidates_of(out: Transcript, model: NeuralModel) -> list[Candidate]:
    paths = [out, *out.alternatives]
    scores = model.log_probabilities([path.text for path in paths])
    return [Candidate(x.text, x.score, score) for x, score in zip(paths, scores, strict=True)]


def best_text(candidates: Sequence[Candidate], weight: float, credit: float) -> str:
    """The `credit` for each character keeps the neural model from preferring short texts."""
    return max(
        candidates, key=lambda x: x.score + weight * (x.neural_score + credit * len(x.text))
    ).text


def word_error_rate(
    rows: Sequence[Sequence[Candidate]], transcripts: Sequence[str], weight: float, credit: float
) -> float:
    return 100 * jiwer.wer(list(transcripts), [best_text(row, weight, credit) for row in rows])


def pick_weights(
    rows: Sequence[Sequence[Candidate]], transcripts: Sequence[str]
) -> tuple[float, float]:
    """The weight stays 0 unless the best one gains more than chance would."""
    grid = itertools.product([0, 0.1, 0.2, 0.3, 0.5, 0.7, 1], [0, 0.5, 1, 2, 3])
    best = min(grid, key=lambda weights: word_error_rate(rows, transcripts, *weights))
    gains = [
        len(truth.split())
        * (word_error_rate([row], [truth], 0, 0) - word_error_rate([row], [truth], *best))
        for row, truth in zip(rows, transcripts, strict=True)
    ]
    standard_error = np.sqrt(np.sum(np.square(gains)))
    return best if sum(gains) > 2 * standard_error else (0, 0)


def read_set(path: str, decoder: Decoder, model: NeuralModel) -> tuple[Any, list[str]]:
    data = np.load(path)
    outs = decoder(np.split(data["logits"], np.cumsum(data["lengths"])[:-1]))
    return [candidates_of(out, model) for out in outs], data["transcripts"].tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("decoder", help="a decoder saved with top_paths=16 and beam_threshold=None")
    parser.add_argument("development_set")
    parser.add_argument("test_set")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M")
    options = parser.parse_args()
    decoder, model = Decoder.load(options.decoder), NeuralModel(options.model)
    weight, credit = pick_weights(*read_set(options.development_set, decoder, model))
    test = read_set(options.test_set, decoder, model)
    before, after = word_error_rate(*test, 0, 0), word_error_rate(*test, weight, credit)
    print(f"weight {weight}, credit {credit}: WER {before:.1f} becomes {after:.1f}")


if __name__ == "__main__":
    main()
