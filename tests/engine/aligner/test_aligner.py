import pickle
import unicodedata

import numpy as np
import pytest
import tensorflow as tf
from helpers import needing, run_python
from numpy.testing import assert_allclose
from speech import LETTERS, random_sentences, speak

import tf_ctc_ops as ctc

UNSPOKEN = (-1, -1)
FIELDS = list(ctc.AlignedText.__annotations__)


def spans(out, unit="word", row=0):
    columns = (getattr(out, f"{unit}_{edge}")[row].numpy().tolist() for edge in ("start", "end"))
    return list(zip(*columns, strict=True))


def strings(column, row=0):
    return [x.decode() for x in column[row].numpy()]


def plain(out):
    return {name: getattr(out, name).to_list() for name in FIELDS}


def align(spoken, text, vocabulary=LETTERS, **options):
    logits, truth = speak(spoken, vocabulary, **options)
    return ctc.Aligner(vocabulary)([logits], [text]), truth


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_text_needs_no_clean_up_and_comes_back_as_written(form):
    text = unicodedata.normalize(form, "“It\u2019s a café,” said Zoë.\r\nWell-known\xa0STRAßE!")
    out, truth = align("IT'S A CAFE SAID ZOE WELL KNOWN STRASSE", text)
    assert strings(out.words) == text.split()
    assert spans(out) == [*truth[:5], (truth[5][0], truth[6][1]), truth[7]]
    assert strings(out.sentences) == text.split("\r\n")
    assert spans(out, "sentence") == [(truth[0][0], truth[4][1]), (truth[5][0], truth[7][1])]
    assert min(out.sentence_confidence[0]) > 0.99
    assert spans(out, "extra") == []


def test_a_byte_order_mark_and_free_punctuation_cost_nothing():
    out, truth = align("YES NO", "\ufeffYes — no.")
    assert spans(out) == [truth[0], UNSPOKEN, truth[1]]
    assert out.sentence_confidence[0, 0] > 0.99


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        ("1984", "NINETEEN EIGHTY FOUR"),
        ("b47", "BE FORTY SEVEN"),
        ("&", "AND"),
        ("$5", "FIVE DOLLARS"),
        ("Mr.", "MISTER"),
        ("XIV", "THE FOURTEENTH"),
        ("Толстой", "TOLSTOY"),
    ],
)
def test_a_word_that_no_token_spells_gets_its_stretch(written, spoken):
    out, truth = align(f"WE READ {spoken} SMITH TODAY", f"We read {written} Smith today.")
    assert spans(out) == [*truth[:2], (truth[2][0], truth[-3][1]), *truth[-2:]]
    assert spans(out, "extra") == []


@pytest.mark.parametrize(
    "spoken", ["▁to+gether ▁a+gain", "▁t+o+get+her ▁+ag+ain", "▁To+gether ▁a+gain"]
)
def test_any_segmentation_is_as_good(spoken):
    pieces = ["▁", "▁to", "▁To", "▁t", "o", "gether", "get", "her", "▁a", "ag", "ain", "gain"]
    vocabulary = ctc.Vocabulary([*pieces, "<blk>"], blank_index=-1)
    out, truth = align(spoken, "Together again.", vocabulary)
    assert [end for _, end in spans(out)] == [end for _, end in truth]
    assert min(out.word_confidence[0]) > 0.99


def test_a_script_without_spaces_is_split_by_character():
    vocabulary = ctc.Vocabulary("今天气很好我们走吧ok", add_blank=True)
    out, truth = align("今 天 天 气 很 好 我 们 ok 走", "今天天气很好。「我们OK走」", vocabulary)
    assert strings(out.words) == ["今", "天", "天", "气", "很", "好。", "「我", "们", "OK", "走」"]
    assert strings(out.sentences) == ["今天天气很好。", "「我们OK走」"]
    assert spans(out) == truth


@pytest.mark.parametrize("place", range(5))
@pytest.mark.parametrize("extra", ["HOWEVER", "BUT NOBODY KNEW WHY THAT WAS SO FUNNY"])
def test_extra_speech_is_reported_and_moves_no_word(place, extra):
    words, count = ["QUICK", "FOXES", "JUMP", "GLADLY"], len(extra.split())
    out, truth = align(" ".join([*words[:place], extra, *words[place:]]), "Quick foxes jump gladly")
    assert spans(out) == truth[:place] + truth[place + count :]
    assert spans(out, "extra") == [(truth[place][0], truth[place + count - 1][1])]
    assert (out.sentence_confidence[0, 0] == 0) == (0 < place < 4)


@pytest.mark.parametrize("place", range(5))
def test_one_unspoken_word_is_marked(place):
    words = ["QUICK", "FOXES", "JUMP", "GLADLY"]
    out, truth = align(" ".join(words), " ".join([*words[:place], "brown", *words[place:]]))
    assert spans(out) == [*truth[:place], UNSPOKEN, *truth[place:]]
    assert out.word_confidence[0, place] == out.sentence_confidence[0, 0] == 0


@pytest.mark.parametrize("noise", [0, 2])
def test_pages_of_unread_text_and_of_extra_speech(rng, noise):
    first, second, third, unread, extra = (random_sentences(rng, n) for n in (40, 40, 40, 300, 60))
    written = unread[:100] + first + unread[100:] + second + third
    out, truth = align(" ".join(first + second + extra + third), ". ".join(written), noise=noise)
    a, b, e, skipped, later = (
        len(" ".join(x).split()) for x in (first, second, extra, unread[:100], unread[100:])
    )
    expected = [UNSPOKEN] * skipped + truth[:a] + [UNSPOKEN] * later
    expected += truth[a : a + b] + truth[a + b + e :]
    assert_allclose(spans(out), expected, atol=5 if noise else 0)
    assert_allclose(spans(out, "extra"), [(truth[a + b][0], truth[a + b + e - 1][1])], atol=5)


def test_misheard_speech_is_not_unread_text_but_lowers_the_confidence():
    out, truth = align(
        "THE KWIK BRAUN FOKS RAN ALL IS WELL", "The quick brown fox ran. All is well."
    )
    assert_allclose(spans(out), truth, atol=3)
    assert out.sentence_confidence[0, 0] < 0.01
    assert out.sentence_confidence[0, 1] > 0.99


def test_a_sentence_of_subwords_that_noise_hides_behind_blanks_is_not_unread():
    clear, muffled = "Nobody would carry water.", "Seven small horses stood under three trees."
    pieces = ["▁" + word for word in f"{clear} {muffled}".lower().replace(".", "").split()]
    vocabulary = ctc.Vocabulary(pieces, add_blank=True)
    text = " ".join([clear, muffled, clear])
    logits, truth = speak(text.lower().replace(".", ""), vocabulary)
    for start, _ in truth[4:11]:
        logits[start, vocabulary.blank_index] = 16.5
    assert ctc.Decoder(vocabulary)([logits]).words[0, 0].shape[0] == 8
    out = ctc.Aligner(vocabulary)([logits], [text])
    assert spans(out) == truth
    assert out.sentence_confidence[0, 1] < 0.02


def test_results_that_say_that_nothing_fits(rng):
    spoken, other = (" ".join(random_sentences(rng, 20)) for _ in range(2))
    (logits, truth), silence = speak(spoken), speak("_")[0]
    texts = ["", other, "Совсем другой текст здесь.", "Hello there.", "Hello.", " "]
    out = ctc.Aligner(LETTERS)([logits, logits, logits, silence, logits[:0], logits[:0]], texts)
    assert out.words.row_lengths().numpy().tolist() == [len(x.split()) for x in texts]
    assert set(out.word_start.values.numpy()) == set(out.sentence_end.values.numpy()) == {-1}
    assert not out.sentence_confidence.values.numpy().any()
    everything = [(truth[0][0], truth[-1][1])]
    assert [spans(out, "extra", row) for row in range(6)] == [everything] * 3 + [[]] * 3


def test_nan_spoils_only_its_row():
    logits, truth = speak("A CAT")
    batch = np.stack([logits] * 3)
    batch[0, 3, 1] = batch[2, -1] = np.nan
    out = ctc.Aligner(LETTERS)(batch, ["a cat"] * 3, [len(logits)] * 2 + [len(logits) - 1])
    assert [spans(out, row=row) for row in range(3)] == [[UNSPOKEN] * 2, truth, truth]
    assert np.isnan(out.word_confidence[0]).all()
    assert np.isnan(out.sentence_confidence[0]).all()


@pytest.mark.parametrize(
    "sentences",
    [
        [
            "Dr. Smith met J. R. Jones at 3.30 p.m. on Monday.",
            "“Why?” she asked.",
            "So do I.",
            "No!",
        ],
        ["Chapter one", "It began\non a hill…", "Nobody came."],
        ["all in lower case.", "and more."],
    ],
)
def test_sentences_are_found(sentences):
    text = "".join(x + (" " if x[-1] in ".!…" else "\n\n") for x in sentences)
    assert strings(align("", text)[0].sentences) == sentences


def test_given_sentences_are_kept():
    logits, truth = speak("ONE TWO THREE")
    out = ctc.Aligner(LETTERS)([logits], [["One. Two", "", " three"]])
    assert strings(out.sentences) == ["One. Two", "", " three"]
    assert spans(out, "sentence") == [(truth[0][0], truth[1][1]), UNSPOKEN, truth[2]]


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
@pytest.mark.parametrize("kind", ["logits", "log_probs", "probs"])
def test_every_form_of_the_frames(kind, dtype):
    logits, truth = speak("A BIG CAT", noise=1)
    probs = tf.nn.softmax(logits / 3)
    values = {"logits": logits / 3, "log_probs": tf.math.log(probs), "probs": probs}[kind]
    ragged = tf.RaggedTensor.from_row_lengths(tf.cast(values, dtype), [len(logits)])
    out = ctc.Aligner(LETTERS, input_kind=kind)(ragged, ["a big cat"])
    assert spans(out) == truth
    assert_allclose(out.word_confidence[0, 0], np.max(probs[truth[0][0]]), rtol=0.03)


@pytest.mark.parametrize("framework", [needing("torch"), needing("jax.numpy")])
def test_decoder_and_aligner_take_other_frameworks_arrays(framework):
    code = f"""
import {framework} as framework, tf_ctc_ops as ctc
from speech import LETTERS, speak
logits, truth = speak("A CAT")
aligner, decoder = ctc.Aligner(LETTERS), ctc.Decoder(LETTERS)
ends = [[end for _, end in truth]]
for dtype in (framework.float32, framework.bfloat16):
    if "{framework}" == "torch":
        x = framework.tensor(logits, requires_grad=True).to(dtype)
        lengths = framework.tensor([len(x)])
    else:
        x, lengths = framework.array(logits, dtype), framework.array([len(logits)])
    for frames, counts in ((x[None], lengths), (x[None], None), ([x], None)):
        assert aligner(frames, ["a cat"], counts).word_end.to_list() == ends
        streamed = decoder.result(decoder.step(decoder.start(1), frames, counts))
        print(*(out.text[0, 0].numpy().decode() for out in (decoder(frames, counts), streamed)))
"""
    assert run_python(code).splitlines() == ["A CAT A CAT"] * 6


def test_graphs_saved_models_and_pickles(tmp_path):
    logits, aligner = speak("OH A CAT SAT")[0][None], ctc.Aligner(LETTERS)
    texts, lengths = tf.constant(["A big cat. Sat."]), tf.constant([logits.shape[1]])
    expected = plain(aligner(logits, texts))
    specs = [tf.TensorSpec(None), tf.TensorSpec(None, tf.string)]
    assert plain(tf.function(aligner, input_signature=specs)(logits, texts)) == expected
    assert plain(pickle.loads(pickle.dumps(aligner))(logits, texts)) == expected
    tf.saved_model.save(aligner, tmp_path)
    loaded = tf.saved_model.load(tmp_path)
    assert plain(loaded(logits, texts)) == expected
    assert plain(loaded(logits, tf.ragged.constant([["A big cat.", "Sat."]]), lengths)) == expected
    served = loaded.signatures["serving_default"](logits=logits, texts=texts, lengths=lengths)
    assert {name: x.numpy().tolist() for name, x in served.items()} == expected


def test_bad_input_names_its_cause():
    logits, aligner = speak("A")[0][None], ctc.Aligner(LETTERS)
    for arguments, error, message in [
        ((logits, ["a", "b"]), tf.errors.InvalidArgumentError, "texts has batch size 2"),
        ((logits, [b"caf\xe9"]), tf.errors.InvalidArgumentError, "not UTF-8 at byte 3"),
        ((logits, ["a"], [99]), tf.errors.InvalidArgumentError, "lengths"),
        ((logits, "a"), ValueError, r"texts must be \[B\] strings"),
        ((logits, [[1]]), TypeError, "texts"),
        ((logits[..., :5], ["a"]), ValueError, "5 classes, but the vocabulary has 29"),
    ]:
        with pytest.raises(error, match=message):
            aligner(*arguments)
    with pytest.raises(ValueError, match="cannot be compiled with XLA"):
        tf.function(lambda x: aligner(x, ["a"]).word_start.values, jit_compile=True)(logits)


def test_aligned_words_refuses_another_blank():
    vocabulary = ctc.Vocabulary(["<unk>", "▁a", "▁b", "<pad>"], blank_index=3)
    arguments = vocabulary.encode(["a b"]), 9 * tf.one_hot([[3], [3], [1], [3], [2], [3]], 4)
    with pytest.raises(tf.errors.InvalidArgumentError, match="pass blank_index=3"):
        ctc.aligned_words(ctc.ctc_forced_align(*arguments), vocabulary)
    words = ctc.aligned_words(ctc.ctc_forced_align(*arguments, blank_index=3), vocabulary)
    assert words.start.to_list() == [[2, 4]]


def test_a_picture_of_a_stretch():
    out, truth = align(
        "ONE TWO THREE HOWEVER FOUR FIVE SIX SEVEN", "One $two$ three four five unspoken six seven"
    )
    axes = ctc.plot.aligned_text(out, truth[1][0] / 50, truth[6][1] / 50, frames_per_second=50)
    axes.figure.canvas.draw()
    assert [x.get_text() for x in axes.texts] == [
        "$two$",
        "three",
        "four",
        "five",
        "six",
        "unspoken",
    ]
    assert {x.get_text() for x in axes.get_legend().texts} == {"extra speech", "not spoken"}
    assert axes.get_xlim() == (truth[1][0] / 50, truth[6][1] / 50)
