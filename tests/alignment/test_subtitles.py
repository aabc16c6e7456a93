"""Subtitles, as other people's parsers read them."""

import html
import itertools

import pytest
import tensorflow as tf
from helpers import needing
from speech import LETTERS, random_sentences, speak

import tf_ctc_ops as ctc

RATE = 50


def read_back(out, format, rate=RATE, **limits):
    """The first row's cues, as (start, end, text) with the times in frames."""
    text = ctc.to_subtitles(out, rate, format, **limits)[0]
    if format == "srt":
        import srt

        cues = [
            (x.start.total_seconds(), x.end.total_seconds(), x.content.replace("\u2060", ""))
            for x in srt.parse(text)
        ]
    else:
        import webvtt

        def seconds(stamp):
            return sum(float(x) * 60**i for i, x in enumerate(stamp.split(":")[::-1]))

        captions = webvtt.from_string(text)
        cues = [(seconds(x.start), seconds(x.end), html.unescape(x.text)) for x in captions]
    return [(round(start * rate), round(end * rate), text) for start, end, text in cues]


def aligned(spoken, text, vocabulary=LETTERS):
    logits, truth = speak(spoken, vocabulary)
    return ctc.Aligner(vocabulary)([logits], [text]), truth


@pytest.fixture(params=[needing("srt"), pytest.param("vtt", marks=pytest.mark.needs("webvtt"))])
def format(request):
    return request.param


def test_cues_end_with_sentences_and_pauses_and_leave_unspoken_words_out(format):
    text = "Hello — world. Nobody ever read this. Wait for extraordinary it!"
    out, truth = aligned("HELLO WORLD WAIT _ FOR IT", text)
    assert read_back(out, format) == [
        (truth[0][0], truth[1][1], "Hello — world."),
        (*truth[2], "Wait"),
        (truth[3][0], truth[4][1], "for it!"),
    ]


@pytest.mark.parametrize(("characters", "seconds"), [(42, 7.0), (12, 7.0), (200, 1.0), (1, 0.05)])
def test_limits_hold_and_cues_never_overlap(rng, format, characters, seconds):
    sentences = random_sentences(rng, 30)
    out, _ = aligned(" ".join(sentences), ". ".join(sentences))
    cues = read_back(out, format, max_characters=characters, max_seconds=seconds)
    assert " ".join(text for *_, text in cues) == ". ".join(sentences)
    for start, end, text in cues:
        assert 0 < end - start <= seconds * RATE + 0.5
        assert len(text) <= characters or " " not in text
        assert "." not in text[:-1]
    assert all(a[1] <= b[0] for a, b in itertools.pairwise(cues))


def test_a_long_sentence_breaks_at_its_comma(format):
    text = "When the long day was over, they all went home again."
    out, _ = aligned(text.upper().replace(",", "").rstrip("."), text)
    assert [x for *_, x in read_back(out, format)] == [text[:27], text[28:]]


def test_text_stays_text(format):
    text = r"a <i>b</i> --> R&D &lt; {\an8}c x\Ny 1<2"
    out, _ = aligned("A IBI RAND LT ANEIGHTC XNY ONE TWO", text)
    assert [x for *_, x in read_back(out, format)] == [text]
    line = ctc.to_subtitles(out, RATE, format)[0].splitlines()[-2]
    assert not any(markup in line for markup in ("<i", "</", "-->"))
    if format == "srt":
        assert not any(markup in line for markup in ("&lt;", "{\\", "\\N"))


def test_times_past_an_hour(format):
    out, truth = aligned("A", "a")
    assert read_back(out, format, 1 / 4000, max_seconds=4000) == [(*truth[0], "a")]


def test_scripts_without_spaces(format):
    vocabulary = ctc.Vocabulary("今天气很好我们走吧", add_blank=True)
    out, truth = aligned("今天天气很好 _ 我们走吧", "今天天气很好。我们走吧", vocabulary)
    assert read_back(out, format) == [(*truth[0], "今天天气很好。"), (*truth[1], "我们走吧")]
    decoded = ctc.Decoder(vocabulary)([speak("今天天气很好 _ 我们走吧", vocabulary)[0]])
    assert read_back(decoded, format) == [(*truth[0], "今天天气很好"), (*truth[1], "我们走吧")]


def test_a_decoders_rows(format):
    (logits, truth), decoder = speak("A CAT _ SAT"), ctc.Decoder(LETTERS, top_paths=2)
    out = decoder([logits, logits[:0]])
    assert read_back(out, format) == [(truth[0][0], truth[1][1], "A CAT"), (*truth[2], "SAT")]
    assert ctc.to_subtitles(out, RATE, format)[1] == {"srt": "", "vtt": "WEBVTT\n\n"}[format]


def test_ctm():
    out, _ = aligned("A CAT", "A splendid cat.")
    assert ctc.to_subtitles(out, RATE, "ctm") == [
        "0 1 0.040 0.020 A 1.000\n0 1 0.140 0.140 cat. 1.000\n"
    ]


def test_bad_arguments():
    out, _ = aligned("A", "a")
    for arguments, options, message in [
        ((0,), {}, "frames_per_second must be above 0"),
        ((RATE, "ass"), {}, "format must be one of"),
        ((RATE,), {"max_characters": 0}, "max_characters"),
        ((RATE,), {"max_seconds": float("nan")}, "max_seconds"),
    ]:
        with pytest.raises(ValueError, match=message):
            ctc.to_subtitles(out, *arguments, **options)
    with pytest.raises(TypeError, match="an Aligner or a Decoder, not str"):
        ctc.to_subtitles("a", RATE)
    with pytest.raises(ValueError, match=r"outside tf\.function"):
        tf.function(lambda: ctc.to_subtitles(out, RATE))()
