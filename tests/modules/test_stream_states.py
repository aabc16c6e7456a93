"""TensorFlow's Decoder across chunks, threads and saved files. A stream is a dict of tensors."""

import concurrent.futures
import itertools

import keras
import numpy as np
import pytest
import score_oracle
import tensorflow as tf
from arpa_models import SENTENCES, babble, fields_of, ngrams_of, spoken
from fork_server import run_after_tensorflow
from numpy.testing import assert_allclose, assert_array_equal

import tf_ctc_ops as ctc

LETTERS = ctc.Vocabulary(" acehmnorst", add_blank=True)


@pytest.fixture
def model(tmp_path):
    return ngrams_of().load(tmp_path)


@pytest.fixture
def decoder(model):
    return ctc.Decoder(LETTERS, language_model=model, hotwords=["a rest"], top_paths=3)


@pytest.mark.parametrize("guide", ["none", "model", "lexicon"])
def test_any_chunking_gives_the_one_shot_result(rng, decoder, guide):
    if guide != "model":
        decoder = ctc.Decoder(LETTERS, lexicon=SENTENCES if guide == "lexicon" else None)
    logits, lengths = babble(rng, LETTERS, 3, 1500), np.array([1500, 0, 611])
    expected = fields_of(decoder(logits, lengths))
    for cuts in ([*range(40), 1500], [0, 0, *sorted(rng.integers(0, 1500, 30)), 1500]):
        state = decoder.start(3)
        for begin, end in itertools.pairwise(cuts):
            chunk_lengths = np.clip(lengths - begin, 0, end - begin)
            state = decoder.step(state, logits[:, begin:end], chunk_lengths)
        assert fields_of(decoder.result(state)) == expected


def test_a_loop_over_chunks_in_a_graph(rng, decoder):
    @tf.function(input_signature=[tf.TensorSpec([None, None, len(LETTERS)])])
    def streamed(logits):
        state = decoder.start(tf.shape(logits)[0])
        for begin in tf.range(0, tf.shape(logits)[1], 7):
            state = decoder.step(state, logits[:, begin : begin + 7])
        return decoder.result(state)

    logits = babble(rng, LETTERS, 2, 40)
    assert fields_of(streamed(logits)) == fields_of(decoder(logits))


def test_the_state_grows_only_with_the_transcript(model):
    decoder = ctc.Decoder(LETTERS, language_model=model)
    speech = spoken(LETTERS, *"the ca", {"t": 0, "r": -1}, *" sat ")
    murmur = spoken(LETTERS, *[{"_": 0, "a": -4.9, "e": -4.5}] * 3, *"_" * 500)
    state, sizes = decoder.start(1), []
    for chunk in [np.tile(speech, (1, 200, 1))] + [murmur] * 300:
        state = decoder.step(state, chunk)
        sizes.append(8 * np.size(state["beam"]) + 4 * np.size(state["history"]))
    tokens = decoder.result(state).tokens.flat_values.shape[0]
    assert 2400 <= tokens < 2410
    assert max(sizes) < 45 * tokens + 20_000


@pytest.mark.parametrize("options", [{}, {"lexicon": SENTENCES}, {"top_paths": 4}], ids=str)
def test_committed_words_and_the_rest_are_those_of_one_call(rng, model, options):
    decoder = ctc.Decoder(LETTERS, language_model=model, hotwords=["a rest"], **options)
    logits, state, parts = babble(rng, LETTERS, 2, 900), decoder.start(2), []
    for chunk in np.split(logits, 45, 1):
        done, state = decoder.commit(decoder.step(state, chunk))
        parts.append(done)
    parts.append(decoder.result(state))
    whole = decoder(logits)
    for name in ("words", "word_start", "word_end"):
        joined = tf.concat([getattr(part, name)[:, 0] for part in parts], 1)
        assert joined.to_list() == getattr(whole, name)[:, 0].to_list()
    assert len(parts[-1].words[0, 0]) < len(whole.words[0, 0]) / 2


def test_commit_keeps_the_state_small(model):
    decoder = ctc.Decoder(LETTERS, language_model=model)
    speech = spoken(LETTERS, *"the ca", {"t": 0, "r": -1}, *" sat ")
    state, sizes = decoder.start(1), []
    for _ in range(300):
        _, state = decoder.commit(decoder.step(state, speech))
        sizes.append(8 * np.size(state["beam"]) + 4 * np.size(state["history"]))
    assert max(sizes[150:]) <= max(sizes[:20])


@pytest.mark.parametrize("is_saved", [False, True])
def test_endpointing(tmp_path, decoder, is_saved):
    if is_saved:
        tf.saved_model.save(decoder, tmp_path / "saved")
        decoder = tf.saved_model.load(tmp_path / "saved")
    speech = np.concatenate([spoken(LETTERS, *"cat___"), spoken(LETTERS, *"__sat_")])
    state = decoder.step(decoder.start(2), speech)
    silence = decoder.result(state, False).trailing_blanks
    assert silence.numpy().tolist() == [3, 1]
    done, state = decoder.commit(state, silence > 2)
    assert done.text.numpy().tolist() == [[b"cat"], [b""]]
    state = decoder.step(decoder.reset(state, tf.constant([False, True])), speech)
    out = decoder.result(state)
    assert out.text[:, 0].numpy().tolist() == [b"cat", b"sat"]
    assert out.word_start[:, 0].to_list() == [[6], [2]]


@pytest.mark.parametrize("wrap", [lambda f: f, tf.function], ids=["eager", "graph"])
def test_reset_forgets_only_a_rows_own_hotwords(wrap):
    decoder = ctc.Decoder(LETTERS, hotwords=["cam"])
    logits = np.repeat(spoken(LETTERS, *"ca", {"t": 0, "r": -1, "n": -1, "m": -1}), 3, 0)

    def texts(hotwords):
        state = wrap(decoder.reset)(decoder.start(3, hotwords=hotwords), [True, False, True])
        return [x.text for x in decoder.result(decoder.step(state, logits)).to_list()]

    assert texts([["car", "rest"], ["can"], []]) == ["cam", "can", "cam"]
    assert texts(["car"]) == ["car"] * 3


def test_settings_hold_from_when_they_are_given(model):
    decoder = ctc.Decoder(LETTERS, language_model=model)
    word = spoken(LETTERS, *"ca", {"t": 0, "m": -1}, " ")
    state = decoder.step(decoder.start(1), word)
    state = decoder.step(state, word, hotwords={"cam": 12})
    state = decoder.step(state, word[:, :3])
    assert decoder.result(state).text[0, 0] == "cat cam cam"
    out = decoder.result(decoder.step(decoder.start(1), word), lm_weight=2.0, word_bonus=0)
    modelled = score_oracle.word_scorer(ngrams_of())(["cat"])
    assert_allclose(out.score, out.acoustic_score + 2 * modelled, atol=1e-5)


def test_hotwords_that_change_in_mid_word():
    decoder = ctc.Decoder(LETTERS)
    state = decoder.step(decoder.start(1), spoken(LETTERS, *"a ca"))
    state = decoder.step(state, spoken(LETTERS, {"t": 0, "m": -3}), hotwords=["cam"])
    assert decoder.result(state).text[0, 0] == "a cam"


def test_a_result_so_far_may_end_inside_a_word_of_the_lexicon():
    decoder = ctc.Decoder(LETTERS, lexicon=["the", "cat"], beam_width=1)
    state = decoder.step(decoder.start(1), spoken(LETTERS, *"the ca"))
    assert decoder.result(state, final=False).text[0, 0] == "the ca"


def test_foreign_and_damaged_states(rng, decoder):
    logits = babble(rng, LETTERS, 2, 30)
    state = decoder.step(decoder.start(2), logits)
    beam = state["beam"].numpy().copy()
    beam[1, 20] ^= 1
    for bad, message in [
        ({"beam": beam}, "in row 1, the stream's state is damaged"),
        ({"beam": state["beam"][:, :15]}, "damaged"),
        ({"history": state["history"][:, :5]}, "damaged"),
        ({"history": state["history"] + 10**6}, "damaged"),
        ({"history": state["history"][:1]}, "2 rows, but its history has 1"),
    ]:
        with pytest.raises(tf.errors.InvalidArgumentError, match=message):
            decoder.result(state | bad)
    with pytest.raises(tf.errors.InvalidArgumentError, match="from a decoder with another"):
        ctc.Decoder(LETTERS).step(state, logits)
    with pytest.raises(tf.errors.InvalidArgumentError, match="state has batch size 2"):
        decoder.step(state, logits[:1])


def test_concurrent_calls(rng, decoder):
    logits = babble(rng, LETTERS, 4, 200)
    options = [{"hotwords": [word]} for word in ("cat", "rest", "a mat", "ore")] * 8

    def call(option):
        return decoder(logits, **option).to_list()

    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        assert list(pool.map(call, options)) == list(map(call, options))


@pytest.mark.parametrize(
    ("index", "message"),
    [(0, "damaged"), (1, "upgrade tf_ctc_ops"), (3, "damaged"), (-9, "checksum")],
)
def test_damaged_tables(decoder, index, message):
    logits = spoken(LETTERS, *"cat")
    (tables,) = decoder.variables
    good = tables.numpy().copy()
    decoder(logits)
    tables[index].assign(good[index] + 8)
    with pytest.raises(tf.errors.InvalidArgumentError, match=message):
        decoder(logits)
    tables.assign(good)
    assert decoder(logits).text[0, 0] == "cat"


def test_saved_model(tmp_path, rng, model):
    decoder = ctc.Decoder(LETTERS, language_model=model, lexicon=SENTENCES, hotwords=["mat"])
    module = tf.Module()
    module.decoder = decoder
    spec = tf.TensorSpec([None, None, len(LETTERS)], name="chunk")
    signatures = {
        "start": tf.function(lambda: decoder.start(1)).get_concrete_function(),
        "step": tf.function(decoder.step).get_concrete_function(decoder.state_spec, spec),
        "text": tf.function(lambda s: {"text": decoder.result(s).text}).get_concrete_function(
            decoder.state_spec
        ),
    }
    tf.saved_model.save(module, tmp_path / "saved", signatures)
    assert b"CTCNGRAM" not in (tmp_path / "saved" / "saved_model.pb").read_bytes()
    logits = babble(rng, LETTERS, 1, 60)
    np.save(tmp_path / "logits.npy", logits)
    code = """
import sys, numpy as np, tensorflow as tf, tf_ctc_ops
loaded, logits = tf.saved_model.load(sys.argv[1] + "/saved"), np.load(sys.argv[1] + "/logits.npy")
state = loaded.signatures["start"]()
for chunk in np.split(logits, 3, 1):
    state = loaded.signatures["step"](chunk=chunk, **state)
print(loaded.signatures["text"](**state)["text"].numpy().tolist())
decoder = loaded.decoder
print(decoder(logits).word_end.to_list())
state = decoder.step(decoder.start(1), logits, tf.constant([60]))
print(decoder.result(state).score.numpy().tolist())
"""
    expected = fields_of(decoder(logits))
    printed = run_after_tensorflow(code, tmp_path).splitlines()
    assert printed == [str(expected[name]) for name in ("text", "word_end", "score")]


@pytest.mark.parametrize("top_paths", [1, 2])
def test_keras_layer(tmp_path, rng, model, top_paths):
    options = {"language_model": model, "lexicon": SENTENCES, "hotwords": {"mat": 3}}
    options |= {"beam_width": 8, "top_paths": top_paths, "lm_weight": 0.8}
    logits, lengths = babble(rng, LETTERS, 3, 40), np.array([40, 0, 25])
    expected = ctc.Decoder(LETTERS, **options)(logits, lengths)
    inputs = [keras.Input((None, len(LETTERS))), keras.Input((), dtype="int32")]
    layer = ctc.keras.CTCDecoder(LETTERS, **options)
    reader = keras.Model(inputs, layer(ctc.keras.MaskFrames()(*inputs)))
    reader.save(tmp_path / "reader.keras")
    loaded = keras.saving.load_model(tmp_path / "reader.keras")
    assert loaded.layers[-1].get_config() == layer.get_config()
    loaded.export(tmp_path / "saved", verbose=False)
    exported = tf.saved_model.load(tmp_path / "saved")
    served = exported.serve([logits, lengths.astype(np.int32)])
    for result in (reader([logits, lengths]), loaded.predict([logits, lengths], verbose=0), served):
        shape = np.shape(result["score"])
        assert shape == ((3, 2) if top_paths == 2 else (3,))
        assert_array_equal(result["text"], expected.text.numpy().reshape(shape))
        assert_allclose(result["score"], expected.score.numpy().reshape(shape), rtol=1e-6)
        assert_array_equal(
            np.ravel(result["tokens"]),
            np.ravel(expected.tokens.to_tensor(-1, shape=[3, top_paths, 40])),
        )

    with pytest.raises(tf.errors.InvalidArgumentError, match="were the weights loaded"):
        ctc.keras.CTCDecoder.from_config(layer.get_config())(logits)
    with pytest.raises(ValueError, match="need a vocabulary and a beam_width"):
        ctc.keras.CTCDecoder(LETTERS, language_model=model)


def test_a_saved_decoder_has_a_serving_signature(tmp_path, rng, decoder):
    tf.saved_model.save(decoder, tmp_path)
    serve = tf.saved_model.load(tmp_path).signatures["serving_default"]
    logits = tf.constant(babble(rng, LETTERS, 2, 30))
    served, out = serve(logits=logits, lengths=tf.constant([30, 9])), decoder(logits, [30, 9])
    assert_array_equal(served["text"], out.text)
    assert_array_equal(served["score"], out.score)
    assert_array_equal(served["word_end"], out.word_end.to_tensor(-1))
