"""New times for subtitle files, and the formats in which those come."""

import contextlib
import importlib.util
import json

import numpy as np
import pytest
from speech import LETTERS, random_sentences, speak

import tf_ctc_ops.numpy as ctc

RATE, EVERY = 50, 6


def recording(heard, seconds):
    """`heard` maps a second to what is spoken from then on."""
    logits = np.tile(speak("")[0][:1], (RATE * seconds, 1))
    for second, text in heard.items():
        speech = speak(text)[0][2:]
        logits[round(RATE * second) :][: len(speech)] = speech
    return logits


def subrip(cues):
    def stamp(x):
        return f"00:{int(x // 60):02}:{x % 60:06.3f}".replace(".", ",")

    return "".join(
        f"{i}\n{stamp(a)} --> {stamp(b)}\n{text}\n\n" for i, (a, b, text) in enumerate(cues, 1)
    )


def retimed(logits, text):
    cues = json.loads(ctc.to_subtitles(ctc.Aligner(LETTERS)(logits, text), RATE, "json"))["cues"]
    return [(x["start"], x["end"], x["text"]) for x in cues]


@pytest.mark.parametrize(
    "error",
    [
        lambda t: 0,
        lambda t: 40,
        lambda t: 3 + t * (25 / 23.976 - 1),
        lambda t: t * 0.2,
        lambda t: 9 * (t > 85),
    ],
    ids=["true", "shifted", "film", "any scale", "a jump"],
)
def test_cues_that_were_not_heard_follow_the_others_and_keep_their_length(rng, error):
    texts, starts = random_sentences(rng, 30), 2 + EVERY * np.arange(30)
    is_heard = np.isin(np.arange(30) % 10, [1, 2, 5, 8])
    logits = recording({t: x for t, x, y in zip(starts, texts, is_heard, strict=True) if y}, 190)
    old = [(t + error(t), t + 4 + error(t + 4), x) for t, x in zip(starts, texts, strict=True)]
    new = np.array([cue[:2] for cue in retimed(logits, subrip(old))])
    np.testing.assert_allclose(new[:, 0], starts, atol=0.15)
    np.testing.assert_allclose(np.diff(new[~is_heard]), 4, atol=0.05)


@pytest.mark.parametrize("jitter", [1, 30])
def test_heard_cues_take_the_time_of_their_speech_where_the_old_times_are_scattered(rng, jitter):
    texts, starts = random_sentences(rng, 12), 2 + EVERY * np.arange(12)
    old = np.sort(starts + rng.uniform(0, 2 * jitter, 12))
    cues = [(t, t + 0.5, x) for t, x in zip(old, texts, strict=True)]
    new = retimed(recording(dict(zip(starts, texts, strict=True)), 80), subrip(cues))
    np.testing.assert_allclose([x[0] for x in new], starts, atol=0.05)


@pytest.mark.parametrize("others", [0, 3])
def test_one_cue_that_is_heard_in_a_wrong_place_moves_none(rng, others):
    texts = random_sentences(rng, 12)
    old = [(2 + EVERY * i, 6 + EVERY * i, x) for i, x in enumerate(texts)]
    heard = {1: texts[7]} | {start: text for start, _, text in old[12 - others :]}
    with contextlib.nullcontext() if others else pytest.warns(match="old times"):
        new = retimed(recording(heard, 80), subrip(old))
    np.testing.assert_allclose([x[:2] for x in new[:9]], [x[:2] for x in old[:9]], atol=0.05)


def test_a_clear_cue_that_alone_is_misplaced_moves(rng):
    texts, starts = random_sentences(rng, 8), 2 + 2 * EVERY * np.arange(8)
    old = [(t + 5 * (i == 4), t + 4 + 5 * (i == 4), texts[i]) for i, t in enumerate(starts)]
    new = retimed(recording(dict(zip(starts, texts, strict=True)), 100), subrip(old))
    np.testing.assert_allclose([x[0] for x in new], starts, atol=0.05)


def test_cues_that_overlapped_still_may_and_no_others(rng):
    first, second, third = (x[:30] for x in random_sentences(rng, 3))
    old = [(11, 13, first), (13, 15, second), (15, 17, third), (11.5, 16.5, "[A SIGN]")]
    new = retimed(recording({1: first, 3: second, 5: third}, 9), subrip(old))
    assert new[3][:2] == pytest.approx((1.5, 6.5), abs=0.1)
    assert new[0][1] <= new[1][0] and new[1][1] <= new[2][0]


LINES = "The boat left at dawn.", "Nobody saw it go."
SPEECH = recording({1: "THE BOAT LEFT AT DAWN", 4: "NOBODY SAW IT GO"}, 7)
ASS = r"""[Script Info]
Title: The boat
ScriptType: v4.00+

[V4+ Styles]
Format: Name, Fontname, Fontsize, PrimaryColour, SecondaryColour, OutlineColour, BackColour, Bold, Italic, Underline, StrikeOut, ScaleX, ScaleY, Spacing, Angle, BorderStyle, Outline, Shadow, Alignment, MarginL, MarginR, MarginV, Encoding
Style: Top,Georgia,31,&H00FFFFFF,&H000000FF,&H00000000,&H00000000,0,0,0,0,100,100,0,0,1,2,2,8,10,10,10,1

[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text
Dialogue: 1,0:00:14.00,0:00:16.00,Top,Bo,0,0,0,,{\pos(4,5)\i1}Nobody saw it go.
Comment: 0,0:00:11.00,0:00:12.00,Top,,0,0,0,,check this line
Dialogue: 0,0:00:11.00,0:00:13.00,Top,Jo,0,0,0,,The boat left\Nat dawn.
"""  # noqa: E501
FILES = {
    "ASS": ASS,
    "ASS from Windows": "\ufeff" + ASS.replace("\n", "\r\n"),
    "SBV": "0:00:11.000,0:00:13.000\n{}\n\n0:00:14.000,0:00:16.000\n{}\n".format(*LINES),
    "MicroDVD": "{1}{1}25\n{275}{325}The boat left|at dawn.\n{350}{400}Nobody saw it go.\n",
    "ASS from an old Mac": ASS.replace("\n", "\r"),
    "TMPlayer": "00:00:11:{}\n00:00:14:{}\n".format(*LINES),
    "MPL2": "[110][130]{}\n[140][160]{}\n".format(*LINES),
    "SAMI": f"<SAMI><BODY>\n<SYNC Start=11000><P>{LINES[0]}\n<SYNC Start=14000><P>{LINES[1]}"
    "\n</BODY></SAMI>",
    "TTML": '<?xml version="1.0"?>\n<tt xmlns="http://www.w3.org/ns/ttml"><body><div>'
    '<p begin="00:00:11.000" end="00:00:13.000">{}</p>'
    '<p begin="00:00:14.000" end="00:00:16.000">{}</p></div></body></tt>'.format(*LINES),
    "SubRip under a title": "My film\n\n" + subrip([(11, 13, LINES[0]), (14, 16, LINES[1])]),
    "rolling captions": "WEBVTT\n\n00:11.000 --> 00:13.990 align:start\n \n"
    "The<00:11.200><c> boat left at dawn.</c>\n\n00:13.990 --> 00:14.000\n{0}\n \n\n"
    "00:14.000 --> 00:16.000\n{0}\n{1}\n\n00:16.000 --> 00:16.010\n{1}\n \n".format(*LINES),
}


@pytest.mark.parametrize("name", FILES)
def test_each_format_gives_its_cues(name):
    if name.split()[0] not in ("SBV", "SubRip", "rolling"):
        pytest.importorskip("pysubs2")
    new = retimed(SPEECH, FILES[name])
    assert [(start, " ".join(text.split())) for start, _, text in new] == [
        (0.96, LINES[0]),
        (3.96, LINES[1]),
    ]


def test_a_refrain_is_not_taken_for_rolling_captions():
    old = [(1 + 2 * i, 3 + 2 * i, "Row the boat") for i in range(3)]
    logits = recording({start: "ROW THE BOAT" for start, *_ in old}, 8)
    assert len(retimed(logits, subrip(old))) == 3


def test_ass_keeps_all_but_its_times():
    pysubs2 = pytest.importorskip("pysubs2")
    written = ctc.to_subtitles(ctc.Aligner(LETTERS)(SPEECH, ASS), RATE, "ass")
    old, new = map(pysubs2.SSAFile.from_string, (ASS, written))
    assert [x.start for x in new] == [3960, 11000, 960]
    for before, after in zip(old, new, strict=True):
        before.start, before.end = after.start, after.end
    assert new.equals(old)


@pytest.mark.parametrize("format", ["srt", "vtt", "ass"])
@pytest.mark.parametrize("is_cut", [False, True], ids=["prose", "cues"])
def test_text_stays_the_same_through_every_format(format, is_cut):
    pytest.importorskip("pysubs2")
    lines = [
        "The boat left at x.example?a=1&copy=2&region=eu",
        "Nobody saw if a<b and c>d {or} it go",
    ]
    logits = recording(
        {1: "THE BOAT LEFT AT EX EXAMPLE", 9: "NOBODY SAW IF AB AND CD OR IT GO"}, 12
    )
    text = subrip([(1, 3, lines[0]), (9, 11, lines[1])]) if is_cut else lines
    written = ctc.to_subtitles(ctc.Aligner(LETTERS)(logits, text), RATE, format, max_characters=60)
    assert [text for *_, text in retimed(logits, written)] == lines


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("JSON", '{\n "text": "The boat left.", "segments": []}'),
        ("JSON", '[{"word": "The"}]'),
        ("HTML", "<!DOCTYPE html><p>The boat left.</p>"),
        ("XML", '<?xml version="1.0"?><transcript><text>The boat</text></transcript>'),
        ("RTF", r"{\rtf1\ansi The boat left.}"),
        ("TextGrid", 'File type = "ooTextFile"\nObject class = "TextGrid"'),
        ("TSV", "start\tend\ttext\n0\t1000\tThe boat left."),
        ("CTM", "talk 1 0.10 0.20 The 0.9\ntalk 1 0.30 0.20 boat 0.9"),
        ("STM", "talk 1 jo 0.1 1.2 The boat\ntalk 1 jo 1.3 2.0 left"),
        ("SCC", "Scenarist_SCC V1.0\n\n00:00:01:00\t9420"),
    ],
)
def test_other_structures_are_refused_by_name(name, text):
    with pytest.raises(ValueError, match=f"in the format {name},"):
        ctc.Aligner(LETTERS)(SPEECH, text)


@pytest.mark.parametrize("start", ["[1][2] ", '"Start, end," ', "Dialogue: ", "{sighs} ", "<i>"])
def test_prose_that_starts_oddly_is_prose(start):
    assert ctc.Aligner(LETTERS)(SPEECH, start + " ".join(LINES)).words[-1].start


def test_a_file_that_cannot_be_read_says_why(monkeypatch):
    pytest.importorskip("pysubs2")
    for text, cause in (
        ("{1}{25}The boat", "MicroDVD.*[Ff]ramerate"),
        ("[Script Info]\n", "no cue"),
    ):
        with pytest.raises(ValueError, match=cause):
            ctc.Aligner(LETTERS)(SPEECH, text)
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(ImportError, match=r"format ASS needs .*pip install pysubs2"):
        ctc.Aligner(LETTERS)(SPEECH, ASS)
