"""A decoder's results and files, and how it tells probabilities from logits."""

import copy
import dataclasses
import json
import math
import pickle

import numpy as np
import oracles
import pytest
from arpa_models import SENTENCES, babble, spoken
from numpy.testing import assert_allclose

import tf_ctc_ops.numpy as ctc

LETTERS = ctc.Vocabulary(" acehmnorst", add_blank=True)
WORDS = ctc.LanguageModel.from_text(SENTENCES)


def test_a_transcript_is_plain_python():
    logits = spoken(LETTERS, *"a_ c", {"a": 0, "o": -1}, *"tt__", sure=30)[0]
    out = ctc.Decoder(LETTERS, top_paths=3)(logits)
    assert (out.text, out.trailing_blanks, [x.text for x in out.alternatives]) == (
        "a cat",
        2,
        ["a cot"],
    )
    assert [word[:3] for word in out.words] == [("a", 0, 1), ("cat", 3, 7)]
    assert [(x.text, x.id, x.start, x.end) for x in out.tokens[-2:]] == [
        ("a", 2, 4, 5),
        ("t", 11, 5, 7),
    ]
    assert_allclose(out.tokens[-2].confidence, 1 / (1 + math.exp(-1)), rtol=1e-6)
    assert json.loads(json.dumps(dataclasses.asdict(out)))["tokens"][0][0] == "a"
    assert pickle.loads(pickle.dumps(ctc.Decoder(LETTERS, top_paths=3)(logits))) == out


def test_files_and_copies_decode_as_the_original(tmp_path, rng):
    options = {"language_model": WORDS, "lexicon": SENTENCES, "hotwords": {"a cat": 3}}
    decoder, logits = ctc.Decoder(LETTERS, top_paths=3, **options), babble(rng, LETTERS, 2, 60)
    copies = [pickle.loads(pickle.dumps(decoder)), copy.deepcopy(decoder)]
    for name in ("decoder", "decoder.gz"):
        decoder.save(tmp_path / name)
        copies.append(ctc.Decoder.load(tmp_path / name))
    assert [other(logits) for other in copies] == [decoder(logits)] * 4


def test_a_damaged_file_is_refused(tmp_path):
    path = tmp_path / "decoder"
    ctc.Decoder(LETTERS, language_model=WORDS, lexicon=SENTENCES).save(path)
    good = path.read_bytes()
    flipped = [
        good[:at] + bytes([good[at] ^ 4]) + good[at + 1 :] for at in range(16, len(good), 97)
    ]
    for bad in [*(good[:size] for size in (0, 9, 200, len(good) - 8)), good + bytes(8), *flipped]:
        path.unlink()
        path.write_bytes(bad)
        with pytest.raises(ValueError, match=r"decoder: .*(damaged|not a file that|upgrade)"):
            ctc.Decoder.load(path)
    path.unlink()
    path.write_bytes(good[:8] + b"\2" + good[9:])
    with pytest.raises(ValueError, match=r"format 2.*upgrade"):
        ctc.Decoder.load(path)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_probabilities_are_recognised(rng, simd_target, dtype):
    """Enough classes fill several vectors."""
    vocabulary = ctc.Vocabulary([*LETTERS.tokens, *map(chr, range(0x4E00, 0x4E60))])
    logits = np.full((2, 80, len(vocabulary)), -12, np.float32)
    logits[..., : len(LETTERS)] = babble(rng, LETTERS, 2, 80)
    probabilities = np.exp(oracles.log_softmax(logits)).astype(dtype)
    with np.errstate(divide="ignore"):
        logs = np.log(probabilities.astype(np.float64))

    def decode(values, **options):
        return ctc.Decoder(vocabulary, language_model=WORDS, **options)(values)

    found, expected = decode(probabilities), decode(logs, input_kind="log_probs")
    as_given = decode(probabilities, input_kind="probs")
    assert [x.text for x in found] == [x.text for x in as_given]
    assert decode(logits) == decode(logits, input_kind="logits")
    assert [x.text for x in found] == [x.text for x in expected]
    assert_allclose([x.score for x in as_given], [x.score for x in expected], atol=1e-4)
    assert_allclose([x.score for x in found], [x.score for x in decode(logs)], atol=1e-4)
    texts = [x.text for x in found]
    aligned = ctc.Aligner(vocabulary)(probabilities, texts)[0].words
    wanted = ctc.Aligner(vocabulary)(logs, texts)[0].words
    assert [x[:3] for x in aligned] == [x[:3] for x in wanted]
    assert_allclose([x.confidence for x in aligned], [x.confidence for x in wanted], atol=1e-5)
    probabilities[0, 3, 50] = -0.01
    assert math.isnan(decode(probabilities, input_kind="probs")[0].score)
