"""Where Aligner places words and sentences, and what it reports as unspoken or extra."""

import unicodedata

import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose
from speech import LETTERS, random_sentences, speak

import tf_ctc_ops.numpy as ctc

UNSPOKEN = (None, None)


def spans(found):
    return [(x.start, x.end) for x in found]


def strings(found):
    return [x.text for x in found]


def align(spoken, text, vocabulary=LETTERS, **options):
    logits, truth = speak(spoken, vocabulary, **options)
    return ctc.Aligner(vocabulary)(logits, text), truth


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_text_needs_no_clean_up_and_comes_back_as_written(form):
    text = unicodedata.normalize(form, "“It\u2019s a café,” said Zoë.\r\nWell-known\xa0STRAßE!")
    out, truth = align("IT'S A CAFE SAID ZOE WELL KNOWN STRASSE", text)
    assert strings(out.words) == text.split()
    assert spans(out.words) == [*truth[:5], (truth[5][0], truth[6][1]), truth[7]]
    assert strings(out.sentences) == text.split("\r\n")
    assert spans(out.sentences) == [(truth[0][0], truth[4][1]), (truth[5][0], truth[7][1])]
    assert min(x.confidence for x in out.sentences) > 0.99
    assert spans(out.extra) == []


def test_a_byte_order_mark_and_free_punctuation_cost_nothing():
    out, truth = align("YES NO", "\ufeffYes — no.")
    assert spans(out.words) == [truth[0], UNSPOKEN, truth[1]]
    assert out.sentences[0].confidence > 0.99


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
    assert spans(out.words) == [*truth[:2], (truth[2][0], truth[-3][1]), *truth[-2:]]
    assert spans(out.extra) == []


@pytest.mark.parametrize(
    "spoken", ["▁to+gether ▁a+gain", "▁t+o+get+her ▁+ag+ain", "▁To+gether ▁a+gain"]
)
def test_any_segmentation_is_as_good(spoken):
    pieces = ["▁", "▁to", "▁To", "▁t", "o", "gether", "get", "her", "▁a", "ag", "ain", "gain"]
    vocabulary = ctc.Vocabulary([*pieces, "<blk>"], blank_index=-1)
    out, truth = align(spoken, "Together again.", vocabulary)
    assert [end for _, end in spans(out.words)] == [end for _, end in truth]
    assert min(x.confidence for x in out.words) > 0.99


def test_a_script_without_spaces_is_split_by_character():
    vocabulary = ctc.Vocabulary("今天气很好我们走吧ok", add_blank=True)
    out, truth = align("今 天 天 气 很 好 我 们 ok 走", "今天天气很好。「我们OK走」", vocabulary)
    assert strings(out.words) == ["今", "天", "天", "气", "很", "好。", "「我", "们", "OK", "走」"]
    assert strings(out.sentences) == ["今天天气很好。", "「我们OK走」"]
    assert spans(out.words) == truth


@pytest.mark.parametrize("place", range(5))
@pytest.mark.parametrize("extra", ["HOWEVER", "BUT NOBODY KNEW WHY THAT WAS SO FUNNY"])
def test_extra_speech_is_reported_and_moves_no_word(place, extra):
    words, count = ["QUICK", "FOXES", "JUMP", "GLADLY"], len(extra.split())
    out, truth = align(" ".join([*words[:place], extra, *words[place:]]), "Quick foxes jump gladly")
    assert spans(out.words) == truth[:place] + truth[place + count :]
    assert spans(out.extra) == [(truth[place][0], truth[place + count - 1][1])]
    assert (out.sentences[0].confidence == 0) == (0 < place < 4)


@pytest.mark.parametrize("place", range(5))
def test_one_unspoken_word_is_marked(place):
    words = ["QUICK", "FOXES", "JUMP", "GLADLY"]
    out, truth = align(" ".join(words), " ".join([*words[:place], "brown", *words[place:]]))
    assert spans(out.words) == [*truth[:place], UNSPOKEN, *truth[place:]]
    assert out.words[place].confidence == out.sentences[0].confidence == 0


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
    # As floats, the times of unspoken words are NaN, which matches only NaN.
    found, expected = np.array(spans(out.words), float), np.array(expected, float)
    assert_allclose(found, expected, atol=5 if noise else 0)
    assert_allclose(spans(out.extra), [(truth[a + b][0], truth[a + b + e - 1][1])], atol=5)


def test_misheard_speech_is_not_unread_text_but_lowers_the_confidence():
    out, truth = align(
        "THE KWIK BRAUN FOKS RAN ALL IS WELL", "The quick brown fox ran. All is well."
    )
    assert_allclose(spans(out.words), truth, atol=3)
    assert out.sentences[0].confidence < 0.01
    assert out.sentences[1].confidence > 0.99


def test_a_sentence_of_subwords_that_noise_hides_behind_blanks_is_not_unread():
    clear, muffled = "Nobody would carry water.", "Seven small horses stood under three trees."
    pieces = ["▁" + word for word in f"{clear} {muffled}".lower().replace(".", "").split()]
    vocabulary = ctc.Vocabulary(pieces, add_blank=True)
    text = " ".join([clear, muffled, clear])
    logits, truth = speak(text.lower().replace(".", ""), vocabulary)
    for start, _ in truth[4:11]:
        logits[start, vocabulary.blank_index] = 16.5
    assert len(ctc.Decoder(vocabulary)(logits).words) == 8
    out = ctc.Aligner(vocabulary)(logits, text)
    assert spans(out.words) == truth
    assert 0.5 < out.sentences[1].confidence < 0.8


def test_results_that_say_that_nothing_fits(rng):
    spoken, other = (" ".join(random_sentences(rng, 20)) for _ in range(2))
    (logits, truth), silence = speak(spoken), speak("_")[0]
    texts = ["", other, "Совсем другой текст здесь.", "Hello there.", "Hello.", " "]
    outs = ctc.Aligner(LETTERS)([logits, logits, logits, silence, logits[:0], logits[:0]], texts)
    assert [len(out.words) for out in outs] == [len(x.split()) for x in texts]
    found = [x for out in outs for x in out.words + out.sentences]
    assert {(x.start, x.end, x.confidence) for x in found} == {(*UNSPOKEN, 0)}
    everything = [(truth[0][0], truth[-1][1])]
    assert [spans(out.extra) for out in outs] == [everything] * 3 + [[]] * 3


def test_nan_spoils_only_its_row():
    logits, truth = speak("A CAT")
    batch = np.stack([logits] * 3)
    batch[0, 3, 1] = batch[2, -1] = np.nan
    out = ctc.Aligner(LETTERS)(batch, ["a cat"] * 3, [len(logits)] * 2 + [len(logits) - 1])
    assert [spans(row.words) for row in out] == [[UNSPOKEN] * 2, truth, truth]
    assert np.isnan([x.confidence for x in out[0].words]).all()
    assert np.isnan([x.confidence for x in out[0].sentences]).all()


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
    out = ctc.Aligner(LETTERS)(logits, ["One. Two", "", " three"])
    assert strings(out.sentences) == ["One. Two", "", " three"]
    assert spans(out.sentences) == [(truth[0][0], truth[1][1]), UNSPOKEN, truth[2]]


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("kind", ["logits", "log_probs", "probs"])
def test_every_form_of_the_frames(kind, dtype):
    logits, truth = speak("A BIG CAT", noise=1)
    log_probs = oracles.log_softmax(logits / 3)
    values = {"logits": logits / 3, "log_probs": log_probs, "probs": np.exp(log_probs)}[kind]
    out = ctc.Aligner(LETTERS, input_kind=kind)(values.astype(dtype), "a big cat")
    assert spans(out.words) == truth
    assert_allclose(out.words[0].confidence, np.exp(log_probs[truth[0][0]].max()), rtol=0.03)
