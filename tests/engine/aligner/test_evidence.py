"""What Aligner refuses to place, and what its confidences mean."""

import numpy as np
import pytest
from speech import LETTERS, random_sentences, speak

import tf_ctc_ops.numpy as ctc
from tf_ctc_ops.numpy._subtitles.clips import MIN_CONFIDENCE

PRINT = ctc.Vocabulary(" .,$0123456789abcdefghijklmnopqrstuvwxyz", add_blank=True)


def music(rng, frames):
    """The model is unsure of everything, and hears a stray letter now and then."""
    logits = rng.normal(size=(frames, len(LETTERS))).astype(np.float32)
    logits[:, LETTERS.blank_index] += 4
    return logits


def is_placed(spans):
    return [x.start is not None for x in spans]


def confidence(seen, label):
    return ctc.Aligner(PRINT)(9 * np.eye(len(PRINT))[PRINT.encode(seen)], [label]).sentences[0][3]


@pytest.mark.parametrize("count", [1, 5, 40])
@pytest.mark.parametrize("separator", [". ", " "], ids=["sentences", "no stops"])
def test_no_text_is_found_in_music(rng, count, separator):
    out = ctc.Aligner(LETTERS)(music(rng, 3000), separator.join(random_sentences(rng, count)))
    assert not any(is_placed(out.words)) and not out.tokens


@pytest.mark.parametrize("value", [0, -100])
def test_no_text_is_found_in_padding(value):
    padding = np.full((200, len(LETTERS)), value, np.float32)
    assert is_placed(ctc.Aligner(LETTERS)(padding, "Thank you all.").sentences) == [False]


def test_only_the_spoken_sentences_are_found_beside_music(rng):
    before, spoken, after = (random_sentences(rng, 4) for _ in range(3))
    speech, truth = speak(" ".join(spoken), noise=2)
    logits = np.concatenate([music(rng, 1500), speech, music(rng, 1500)])
    out = ctc.Aligner(LETTERS)(logits, before + spoken + after)
    assert is_placed(out.sentences) == [False] * 4 + [True] * 4 + [False] * 4
    assert out.sentences[4].start == 1500 + truth[0][0]


def test_a_doubtful_sentence_is_believed_only_beside_a_proven_one(rng):
    clear, other = random_sentences(rng, 1)[0], " ".join(random_sentences(rng, 30))
    logits = speak(f"{other} {clear} WALL KAM")[0]
    logits[-60:] += 6 * (logits[-60:] == 0) * np.isin(LETTERS.tokens, list("WELCOME"))
    aligner = ctc.Aligner(LETTERS)
    assert is_placed(aligner(logits, [clear, "Welcome."]).sentences) == [True, True]
    assert is_placed(aligner(logits, ["Welcome."]).sentences) == [False]


@pytest.mark.parametrize("text", ["A", "NO NO NO NO", "AAAA"])
def test_what_the_model_reads_is_placed_however_short_or_repetitive(text):
    (sentence,) = ctc.Aligner(LETTERS)(speak(f"_ {text} _")[0], text).sentences
    assert sentence.start == 52 and sentence.confidence == 1


def test_confidence_does_not_depend_on_how_sharp_the_model_is():
    logits = speak("WE SAILED HOME AT DAWN", noise=1)[0]
    texts = "We sailed home at dawn.", "We sailed home at down.", "We sailed home at dusk."
    found = [[ctc.Aligner(LETTERS)(k * logits, x).sentences[0][3] for x in texts] for k in (0.5, 2)]
    assert found[0] == pytest.approx(found[1], abs=0.01)
    assert found[0][0] == 1 > found[0][1] > MIN_CONFIDENCE > found[0][2]


@pytest.mark.parametrize(
    "label", ["98.76", "12.58", "12.5", "112.50", "1250", "125.0", "1.2.50", "12.50 1"]
)
def test_digits_and_their_points_are_checked_where_the_tokens_have_them(label):
    assert confidence("the total is $12.50 today", "The total is $12.50 today") > 0.99
    assert confidence("the total is $12.50 today", f"The total is ${label} today") < 0.05


def test_a_number_that_such_a_model_writes_in_words_is_timed_but_not_trusted():
    logits = 9 * np.eye(len(PRINT))[PRINT.encode("we paid twelve euros")]
    out = ctc.Aligner(PRINT)(logits, "We paid 12 euros.")
    assert (out.words[2][1:3], out.extra, out.sentences[0].confidence) == ((8, 14), [], 0)


@pytest.mark.parametrize("pause", ["_", ""])
@pytest.mark.parametrize("has_spaces", [True, False])
def test_a_number_takes_no_more_speech_than_it_could_be_read_in(pause, has_spaces):
    remark = "SORRY LET ME JUST TURN OFF MY PHONE BEFORE IT RINGS AGAIN HALFWAY THROUGH THIS STORY"
    logits, truth = speak(f"IT OPENED IN NINETEEN TEN {pause} {remark} {pause} AND CLOSED AT ONCE")
    if not has_spaces:
        logits = logits[logits.argmax(1) != LETTERS.tokens.index("|")]
    out = ctc.Aligner(LETTERS)(logits, "It opened in 1910 and closed at once.")
    extra_letters = sum(x.end - x.start for x in out.extra) / 3
    assert extra_letters > len(remark.replace(" ", "")) / (1.1 if pause else 3)
    if pause and has_spaces:
        assert out.words[3][1:3] == (truth[3][0], truth[4][1])


def test_a_number_after_a_remark_gets_its_own_speech():
    logits, truth = speak(
        "IT OPENED IN _ SORRY LET ME JUST TURN OFF MY PHONE _ TEN SIXTY AND CLOSED"
    )
    out = ctc.Aligner(LETTERS)(logits, "It opened in 1060 and closed.")
    assert out.words[3][1:3] == (truth[-4][0], truth[-3][1])


def test_a_long_number_takes_all_of_its_reading():
    reading = "SEVEN HUNDRED AND SEVENTY SEVEN THOUSAND SEVEN HUNDRED AND TEN"
    out = ctc.Aligner(LETTERS)(speak(f"WE SOLD {reading} BOOKS")[0], "We sold 777,710 books.")
    assert out.extra == [] and out.sentences[0].confidence == 1


def test_tokens_are_those_of_the_placed_words_as_a_decoder_gives_them():
    logits = speak("IT'S TEN HOWEVER MILES", noise=1)[0]
    out = ctc.Aligner(LETTERS)(logits, "It's ten long miles.")
    assert "".join(x.text for x in out.tokens) == "IT'STENMILES"
    decoded = {x.start: x for x in ctc.Decoder(LETTERS)(logits).tokens}
    for token in out.tokens:
        assert token[1:] == pytest.approx(decoded[token.start][1:], abs=1e-4)
    assert [x.text for x in ctc.Aligner(LETTERS)(speak("AT TWO")[0], "At 2.").tokens] == [*"ATTWO"]
