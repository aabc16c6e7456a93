"""Decoder across chunks and threads."""

import concurrent.futures
import itertools
import pickle

import numpy as np
import pytest
import score_oracle
from arpa_models import SENTENCES, babble, ngrams_of, spoken
from numpy.testing import assert_allclose

import tf_ctc_ops.numpy as ctc

LETTERS = ctc.Vocabulary(" acehmnorst", add_blank=True)


@pytest.fixture
def model(tmp_path):
    return ngrams_of().load(tmp_path)


@pytest.fixture
def decoder(model):
    return ctc.Decoder(LETTERS, language_model=model, hotwords=["a rest"], top_paths=3)


def saved_bytes(stream):
    return len(pickle.dumps(stream))


@pytest.mark.parametrize("guide", ["none", "model", "lexicon"])
def test_any_chunking_gives_the_one_shot_result(rng, decoder, guide):
    if guide != "model":
        decoder = ctc.Decoder(LETTERS, lexicon=SENTENCES if guide == "lexicon" else None)
    (logits,) = babble(rng, LETTERS, 1, 1500)
    for cuts in ([*range(40), 1500], [0, 0, *sorted(rng.integers(0, 1500, 30)), 1500]):
        stream = decoder.stream()
        for begin, end in itertools.pairwise(cuts):
            stream.step(logits[begin:end])
        assert stream.result() == decoder(logits)


def test_the_state_grows_only_with_the_transcript(model):
    stream = ctc.Decoder(LETTERS, language_model=model).stream()
    speech = spoken(LETTERS, *"the ca", {"t": 0, "r": -1}, *" sat ")
    murmur = spoken(LETTERS, *[{"_": 0, "a": -4.9, "e": -4.5}] * 3, *"_" * 500)
    empty, sizes = saved_bytes(stream), []
    for chunk in [np.tile(speech, (1, 200, 1))] + [murmur] * 300:
        stream.step(chunk)
        sizes.append(saved_bytes(stream) - empty)
    tokens = len(stream.result().tokens)
    assert 2400 <= tokens < 2410
    assert max(sizes) < 45 * tokens + 20_000


@pytest.mark.parametrize("options", [{}, {"lexicon": SENTENCES}, {"top_paths": 4}], ids=str)
def test_committed_words_and_the_rest_are_those_of_one_call(rng, model, options):
    decoder = ctc.Decoder(LETTERS, language_model=model, hotwords=["a rest"], **options)
    (logits,), stream, committed = babble(rng, LETTERS, 1, 900), decoder.stream(), []
    for chunk in np.split(logits, 45):
        stream.step(chunk)
        committed += stream.commit().words
    rest, whole = stream.result().words, decoder(logits).words
    assert [x[:3] for x in committed + rest] == [x[:3] for x in whole]
    assert len(rest) < len(whole) / 2


def test_commit_keeps_the_state_small(model):
    stream, sizes = ctc.Decoder(LETTERS, language_model=model).stream(), []
    for _ in range(300):
        stream.step(spoken(LETTERS, *"the ca", {"t": 0, "r": -1}, *" sat "))
        stream.commit()
        sizes.append(saved_bytes(stream))
    assert max(sizes[150:]) <= max(sizes[:20])


def test_endpointing(decoder):
    stream, speech = decoder.stream(), spoken(LETTERS, *"cat___")
    stream.step(speech)
    assert stream.result(final=False).trailing_blanks == 3
    assert stream.commit(force=True).text == "cat"
    stream.step(speech)
    assert [x[:2] for x in stream.result().words] == [("cat", 6)]


@pytest.mark.parametrize(
    "tokens", ["北京人 ", "ACGT", "abt "], ids=["Chinese", "no space", "words"]
)
@pytest.mark.parametrize(
    "options", [{}, {"beam_threshold": None}, {"beam_threshold": None, "token_threshold": None}]
)
def test_commit_keeps_up_in_any_script_and_with_any_options(tokens, options):
    vocabulary = ctc.Vocabulary(tokens, add_blank=True)
    decoder = ctc.Decoder(vocabulary, **options)
    sure = [*(tokens[:3] if tokens[0] == "北" else tokens), "_"]
    doubtful = [{tokens[0]: 0, tokens[2]: -0.1}, *sure[1:]]
    chunks = [spoken(vocabulary, *x, sure=20)[0] for x in [doubtful] * 6 + [sure] * 300]
    stream, tokens_out = decoder.stream(), []
    for chunk in chunks:
        stream.step(chunk)
        tokens_out += stream.commit().tokens
        assert len(stream.result().tokens) < 270
    assert tokens_out + stream.result().tokens == decoder(np.concatenate(chunks)).tokens


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_stream_outlives_a_bad_frame(model, bad):
    stream = ctc.Decoder(LETTERS, language_model=model).stream()
    for chunk in spoken(LETTERS, *"the ")[0], np.full((1, 12), bad), spoken(LETTERS, *"cat")[0]:
        stream.step(chunk)
    assert np.isnan(stream.result().score)
    done = stream.commit(force=True)
    assert (done.text, done.words[1].start, np.isnan(done.score)) == ("the cat", 5, True)
    stream.step(spoken(LETTERS, *"_a hat")[0])
    assert stream.result().text == "a hat" and np.isfinite(stream.result().score)


def test_settings_hold_from_when_they_are_given(model):
    decoder = ctc.Decoder(LETTERS, language_model=model)
    (word,), stream = spoken(LETTERS, *"ca", {"t": 0, "m": -1}, " "), decoder.stream()
    stream.step(word)
    out = stream.result(lm_weight=2.0, word_bonus=0)
    modelled = score_oracle.word_scorer(ngrams_of())(["cat"])
    assert_allclose(out.score, out.acoustic_score + 2 * modelled, atol=1e-5)
    stream.step(word, hotwords={"cam": 12})
    stream.step(word[:3])
    assert stream.result().text == "cat cam cam"


def test_concurrent_calls(rng, decoder):
    logits = babble(rng, LETTERS, 4, 200)
    options = [{"hotwords": [word]} for word in ("cat", "rest", "a mat", "ore")] * 8

    def call(option):
        return decoder(logits, **option)

    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        assert list(pool.map(call, options)) == list(map(call, options))


def test_any_damaged_bit_is_noticed(model):
    stream = ctc.Decoder(LETTERS, language_model=model).stream()
    stream.step(12 * np.eye(len(LETTERS))[LETTERS.encode("the cat sat on the mat")])
    state = stream.__getstate__()
    for place in range(len(state["saved"])):
        damaged = bytearray(state["saved"])
        damaged[place] ^= 1 << place % 8
        with pytest.raises(ValueError, match="stream's state"):
            stream.__setstate__(state | {"saved": bytes(damaged)})
            stream.result()


def test_a_damaged_history_is_noticed_before_it_is_compacted(rng):
    stream = ctc.Decoder(LETTERS).stream()
    stream.step(12 * np.eye(len(LETTERS))[LETTERS.encode("the cat sat")])
    state = stream.__getstate__()
    stream.__setstate__(state | {"saved": state["saved"][:-1] + b"\x01"})
    with pytest.raises(ValueError, match="damaged"):
        stream.step(babble(rng, LETTERS, 1, 2000))
