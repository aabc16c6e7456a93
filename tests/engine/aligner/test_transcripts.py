"""Transcripts as people have them: labels, tags, subtitle files, accents and other scripts."""

import importlib.util

import numpy as np
import pytest
from speech import LETTERS, random_sentences, speak

import tf_ctc_ops.numpy as ctc


def align(spoken, text, vocabulary=LETTERS, **options):
    logits, truth = speak(spoken, vocabulary, **options)
    return ctc.Aligner(vocabulary)(logits, text), truth


def placed(spans):
    return [span[1:] for span in spans if span.start is not None]


def cue_texts(out, **options):
    blocks = ctc.to_subtitles(out, 50, **options).strip().split("\n\n")
    return [block.split("\n", 2)[2] for block in blocks]


@pytest.mark.parametrize(
    ("text", "cues"),
    [
        ("SPEAKER 1: {}\nSPEAKER 2: {}", "SPEAKER 1: {}|SPEAKER 2: {}"),
        ("Dr. Li (00:01): {} SPEAKER_02: {}", "Dr. Li: {}|SPEAKER_02: {}"),
        ("Ann Lee  0:03\n{}\n\nSpeaker 2  1:15\n{}", "Ann Lee {}|Speaker 2 {}"),
        ("JO\xa0LI\xa0:\xa0{}\nBO:\t{}", "JO LI : {}|BO: {}"),
        ("- JO: {}\n- BO: {}", "- JO: {}|- BO: {}"),
        ("{} [inaudible 00:00:03] {}", "{}|[inaudible] {}"),
        ("1\n{}\n\n2\n{}", "{}|{}"),
        ("{}\n10:00 -> 11:00\n{}", "{}|{}"),
        ("{}\n\n10:00:00 --> 11:00:00\n{}", "{}|{}"),
        ("interviewer: {}\n[Bo]: {}", "interviewer: {}|[Bo]: {}"),
        ("{} [Applause] {}", "{}|[Applause] {}"),
        ("{} (some applause)\n{}", "{} (some applause)|{}"),
        ("[Music]\n\n{} *laughs* {} <noise>", "[Music] {}|*laughs* {} <\u2060noise>"),
        ("[00:01.50]{}\n00:00:09 {}", "{}|{}"),
        ("[ti:A song]\n[ar:Jo]\n[00:01.50]{}\n[00:03.00]{}", "{}|{}"),
        ("0:01\n{}\n12:09\n{}", "{}|{}"),
        ("[00:00.000 --> 00:02.000] {}\n[00:02.000 --> 00:04.000] {}", "{}|{}"),
    ],
)
def test_annotations_change_no_word(text, cues):
    sentences = "Give some applause.", "Two came in 1990."
    spoken = "GIVE SOME APPLAUSE _ TWO CAME IN NINETEEN NINETY"
    clean, _ = align(spoken, " ".join(sentences), noise=1.5)
    out, _ = align(spoken, text.format(*sentences), noise=1.5)
    assert (placed(out.words), placed(out.sentences)) == (
        placed(clean.words),
        placed(clean.sentences),
    )
    assert [word.text for word in out.words] == text.format(*sentences).split()
    assert cue_texts(out) == cues.format(*sentences).split("|")


@pytest.mark.parametrize(
    ("text", "spoken"),
    [
        ("Note: we sail (not row) home.", "NOTE WE SAIL NOT ROW HOME"),
        ("Chapter 1: we sail.", "CHAPTER ONE WE SAIL"),
        ("12\nWe sail at 10:30 today.", "TWELVE WE SAIL AT TEN TODAY"),
    ],
)
def test_an_aside_that_is_clearly_spoken_is_placed(text, spoken):
    out, truth = align(spoken, text)
    assert ([word[1:3] for word in out.words], out.extra) == (truth, [])


def test_a_label_does_not_take_other_speech():
    out, truth = align("WELL YOU KNOW WE SAIL HOME", "SPEAKER 1: We sail home.")
    assert [word[:2] for word in placed(out.words)] == truth[3:]
    assert [span[1:3] for span in out.extra] == [(truth[0][0], truth[2][1])]


SUBRIP = """\ufeff7
{} X1:4
<i>The boat left.
At</i> <font color="red">dawn,</font>

8
{}
[door
closes]
9
{}
{{\\an8}}- JO: nobody saw
- it &amp; me.

"""
OLD = [f"00:01:{x:02},000 --> 00:01:{x + 2:02},000" for x in (0, 4, 8)]
SPOKEN = "THE BOAT LEFT AT DAWN _ _ _ NOBODY SAW IT AND ME"


@pytest.mark.needs("srt", "webvtt")
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_subrip_comes_back_with_new_times(newline):
    import srt
    import webvtt

    text = SUBRIP.format(*OLD).replace("\n", newline)
    out, truth = align(SPOKEN, text)
    assert ([word[:2] for word in placed(out.words) if word[2] > 0.9][:5], out.extra) == (
        truth[:5],
        [],
    )
    old, new = list(srt.parse(text)), list(srt.parse(ctc.to_subtitles(out, 50)))
    assert [(x.content, x.proprietary) for x in new] == [(x.content, x.proprietary) for x in old]
    times = [x.total_seconds() for cue in new for x in (cue.start, cue.end)]
    assert times == sorted(times)
    assert (times[0], times[4]) == pytest.approx((0, truth[5][0] / 50 - 0.04))
    assert times[3] - times[2] >= 5 / 6
    converted = [x.raw_text for x in webvtt.from_string(ctc.to_subtitles(out, 50, "vtt"))]
    assert converted == [
        "<i>The boat left.\nAt</i> dawn,",
        "[door\ncloses]",
        "- JO: nobody saw\n- it &amp; me.",
    ]


def test_webvtt_keeps_its_blocks_names_and_settings():
    text = (
        "WEBVTT - a boat\nKind: captions\n\nSTYLE\n::cue {{ color: red }}\n\nthe first\n{} line:0\n"
        "<v Ann Lee>The {}boat&nbsp;left</v>\n\nNOTE we left\n\n{}\n<c.loud>at dawn.</c>\n\n"
    )
    old = "10:00.000 --> 10:01.000", "<10:00.500>", "10:02.000 --> 10:03.000"
    out, _ = align("THE BOAT LEFT _ AT DAWN", text.format(*old))
    new = "00:00:00.000 --> 00:00:00.834", "", "00:00:01.780 --> 00:00:02.614"
    assert ctc.to_subtitles(out, 50, "vtt") == text.format(*new)
    assert cue_texts(out) == ["The boat\xa0left", "at dawn."]
    assert ctc.to_subtitles(out, 50, "ctm").splitlines()[0].split()[4] == "The"


def test_subtitles_that_nothing_matches_say_so():
    with pytest.warns(UserWarning, match="keep their old times"):
        ctc.to_subtitles(align("XYZZY QUUX", SUBRIP.format(*OLD).replace("&amp;", ""))[0], 50)


@pytest.mark.parametrize(
    "tokens", [" abcnàáạ", " abcn\u0300\u0301\u0323"], ids=["composed", "apart"]
)
def test_accents_count_where_the_tokens_have_them(tokens):
    vocabulary = ctc.Vocabulary(tokens, add_blank=True)
    spoken = vocabulary._alphabet().fit("bà bán cá")
    out, truth = align(spoken, "Bà bán cá. Ba bạn cà.", vocabulary)
    assert [x.start for x in out.sentences] == [truth[0][0], None]
    assert align(spoken, "Bà bán cấ.", vocabulary)[0].sentences[0].confidence > 0.99
    assert None not in [x.start for x in align(spoken, "Ba ban ca.", vocabulary)[0].words]


@pytest.mark.parametrize("mark", ["—", "--", "...", "…", "–"])
def test_a_dash_or_dots_separate_words(mark):
    out, truth = align("I THOUGHT _ _ NEVER MIND", f"I thought{mark}never mind.")
    assert [word[1:3] for word in out.words] == truth
    assert cue_texts(out) == [f"I thought{mark}", "never mind."]


@pytest.mark.parametrize(
    "sentences",
    [
        ["Es war am 3. Tag.", "Montag, 4. Mai kam."],
        ["1. Kapitel."],
        ["I am 42.", "She is 7.", "We won [1].", "Good."],
    ],
)
def test_an_ordinal_ends_no_sentence(sentences):
    assert [x.text for x in align("", " ".join(sentences))[0].sentences] == sentences


def test_no_word_spans_a_long_silence():
    logits, truth = speak("OH _ _ _ ERE COMES RAIN")
    logits[truth[1][0] - 2, LETTERS.tokens.index("H")] = 10
    assert ctc.Aligner(LETTERS)(logits, "Here comes rain.").words[0].start == truth[1][0] - 2


def test_a_late_mark_does_not_stretch_its_word():
    vocabulary = ctc.Vocabulary(" yeso.", add_blank=True)
    logits = 12 * np.eye(7)[[2, 3, 4, *[0] * 150, 6, 1, 4, 5, 6]]
    assert [x.end for x in ctc.Aligner(vocabulary)(logits, "Yes. So.").words] == [3, len(logits)]
    assert ctc.to_subtitles(ctc.Decoder(vocabulary)(logits), 50, "ctm").split()[3] == "0.100"


ARABIC = "DHAHABA ALWALADU ILA ALMADRASA", "ذهب الولد إلى المدرسة."


@pytest.mark.needs("uroman")
def test_another_script_is_romanised():
    for spoken, text in ARABIC, ("MY IDEM DOMOI", "Мы идем домой."):
        out, truth = align(spoken, text)
        assert [x.text for x in out.words] == text.split()
        np.testing.assert_allclose([x[1:3] for x in out.words], truth, atol=6)


def test_without_the_extra_a_warning_names_the_cause(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.warns(UserWarning, match="cannot spell 4 words.*pip install uroman"):
        align(*ARABIC)


def test_a_misheard_clip_is_found_in_a_long_text(rng):
    before, after = random_sentences(rng, 300), random_sentences(rng, 300)
    written = ["SHE COULD NOT BE RIGHT", *before, "SHE COULD NOT BE RID OF HER FEVER", *after]
    out, _ = align("SHE COULD NOT BE RED OF HER FEVOR", after + written)
    assert [x.text for x in out.sentences if x.start is not None] == [written[301]]
