"""What `Aligner.find` finds, and what it must not."""

import numpy as np
import pytest
from speech import LETTERS, random_sentences, speak

import tf_ctc_ops.numpy as ctc


def find(spoken, phrases, vocabulary=LETTERS, **options):
    logits, truth = speak(spoken, vocabulary)
    return [x[:3] for x in ctc.Aligner(vocabulary).find(logits, phrases, **options)], truth


def test_every_occurrence_comes_in_time_order_with_its_phrase_as_given(simd_target):
    hits, truth = find("NEW YORK IS NOT YORK _ NEW YORK", ["york", "New York", "Boston"])
    assert hits == [
        ("New York", truth[0][0], truth[1][1]),
        ("york", *truth[1]),
        ("york", *truth[4]),
        ("New York", truth[5][0], truth[6][1]),
        ("york", *truth[6]),
    ]


def test_only_whole_words_match():
    hits, truth = find("CONCATENATE THE CATTLE BOBCAT CAT", ["cat", "at"])
    assert hits == [("cat", *truth[4])]


@pytest.mark.parametrize(
    ("spoken", "phrase"),
    [("JOSE", "José"), ("WI FI", "Wi-Fi"), ("WIFI", "Wi-Fi"), ("B B C", "BBC"), ("IT'S", "it’s")],
)
def test_phrases_are_written_as_people_write_them(spoken, phrase):
    hits, truth = find(f"SO {spoken} THEN", phrase)
    assert hits == [(phrase, truth[1][0], truth[-2][1])]


def test_a_word_that_the_decoder_misreads_is_found_with_less_confidence():
    right, wrong = (speak(f"MEET {x} TODAY")[0] for x in ("KATHERINE", "CATHERINE"))
    aligner, confidences = ctc.Aligner(LETTERS), []
    for lead in 1, 3, 6:
        logits = np.maximum(wrong, right - lead)
        assert "CATHERINE" in ctc.Decoder(LETTERS)(logits).text
        (hit,) = aligner.find(logits, "Katherine")
        confidences.append(hit.confidence)
    assert confidences == sorted(set(confidences), reverse=True)
    assert aligner.find(logits, "Katherine", min_confidence=confidences[0]) == []


def test_a_short_word_needs_more_evidence_than_a_long_one():
    phrases = ["it", "Catherine Mansfield"]
    hits, _ = find("AT CATHERINA MANSFIELD", phrases, min_confidence=0.1)
    assert [x[0] for x in hits] == ["Catherine Mansfield"]


def test_subwords_may_cut_a_word_anywhere():
    vocabulary = ctc.Vocabulary(["▁the", "▁cat", "▁c", "ats", "s", "up"], add_blank=True)
    hits, truth = find("▁cat+s ▁the+up ▁c+ats ▁cat+s+up", ["Cats", "the"], vocabulary)
    assert hits == [("Cats", *truth[0]), ("Cats", *truth[2])]


def test_a_script_without_spaces_needs_no_word_boundary():
    hits, _ = find("我去北京大学", "北京", ctc.Vocabulary("我去北京大学 ", add_blank=True))
    assert hits == [("北京", 8, 12)]


def test_print_matches_in_any_case_and_beside_punctuation():
    vocabulary = ctc.Vocabulary(" aAnN,()", add_blank=True)
    assert [x[0] for x in find("ANNA, (anna) Annan", "Anna", vocabulary)[0]] == ["Anna"] * 2


def test_padding_noise_and_bad_frames_give_no_hits(rng):
    words = " ".join(random_sentences(rng, 50)).split()
    logits = np.zeros((4, 2000, len(LETTERS)), np.float32)
    logits[1], logits[2], logits[3] = -100, np.nan, rng.normal(0, 2, logits[0].shape)
    logits[3, :, 0] += 4
    assert ctc.Aligner(LETTERS).find(logits, [x for x in words if len(x) > 2]) == [[]] * 4


def test_a_batch_equals_its_rows_and_a_list_its_phrases(rng):
    sentences, aligner = random_sentences(rng, 6), ctc.Aligner(LETTERS)
    rows, words = [speak(x, noise=2)[0] for x in sentences], set(" ".join(sentences).split())
    lengths = [len(x) for x in rows]
    batch = np.stack([np.resize(x, (max(lengths), len(LETTERS))) for x in rows])
    for row, hits in zip(rows, aligner.find(batch, sorted(words), lengths), strict=True):
        alone = sorted(hit for word in words for hit in aligner.find(row, word))
        assert len(hits) > 3 and [x[:3] for x in sorted(hits)] == [x[:3] for x in alone]


def test_a_phrase_that_the_tokens_cannot_spell_is_skipped_with_a_warning():
    with pytest.warns(UserWarning, match="MI5"):
        assert [x[0] for x in find("MI FIVE", ["MI5", "five"])[0]] == ["five"]


@pytest.mark.parametrize("bad", [-0.1, 50, float("nan")])
def test_a_threshold_that_is_no_probability_is_refused(bad):
    with pytest.raises(ValueError, match="min_confidence"):
        find("A", "a", min_confidence=bad)
