"""Subtitles, as other people's parsers read them."""

import html
import itertools
import json
import shutil
import subprocess

import numpy as np
import pytest
from helpers import needing
from speech import LETTERS, random_sentences, speak

import tf_ctc_ops.numpy as ctc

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


def padded(first, last=None):
    """The frames of a cue that is not lengthened, with pauses on both sides."""
    return max(first[0] - 2, 0), (last or first)[1] + 2


def test_cues_end_with_sentences_and_pauses_and_leave_unspoken_sentences_out(format):
    text = "Hello — world. Nobody ever read this. Wait for extraordinary it!"
    out, truth = aligned("HELLO WORLD _ WAIT _ _ FOR IT", text)
    assert [(start, text) for start, _, text in read_back(out, format)] == [
        (0, "Hello — world."),
        (truth[2][0] - 2, "Wait"),
        (truth[3][0] - 2, "for extraordinary it!"),
    ]


def test_a_cue_stays_long_enough_where_silence_allows(format):
    long = "Everything went well, everything."
    out, _ = aligned(f"YES _ _ {long.upper().replace(',', '')[:-1]}", f"Yes. {long}")
    yes, last = read_back(out, format, 100)
    assert (yes[1] - yes[0], last[1] - last[0]) == (83, round(100 * len(long) / 17))


def test_short_sentences_share_a_cue(format):
    text = "Hi! How are you? Fine. Come in and sit down. It is warm in here today."
    out, _ = aligned("HI HOW ARE YOU FINE COME IN AND SIT DOWN IT IS WARM IN HERE TODAY", text)
    cues = read_back(out, format)
    assert " ".join(x for *_, x in cues).split() == text.split()
    assert min(end - start for start, end, _ in cues) >= 41
    assert cues[-1][2] == "It is warm in here today."


@pytest.mark.parametrize(
    "heard", ["YOU SHOULD TAKE THESE", "SHOULD NEVER TAKE THESE", "YOU SHOULD NEVER"]
)
def test_no_word_of_a_spoken_sentence_is_lost(format, heard):
    text = "Listen carefully now. You should never take these. Thank you very much."
    out, _ = aligned(f"LISTEN CAREFULLY NOW _ {heard} _ THANK YOU VERY MUCH", text)
    assert None in [word.start for word in out[0].words]
    assert [x for *_, x in read_back(out, format)] == [f"{x}." for x in text[:-1].split(". ")]


def test_an_unread_passage_inside_a_text_without_stops_is_left_out(rng, format):
    first, unread, last = (" ".join(random_sentences(rng, 8)) for _ in range(3))
    out, _ = aligned(f"{first} {last}", f"{first} {unread} {last}")
    assert " ".join(x for *_, x in read_back(out, format)).split() == f"{first} {last}".split()


def test_stray_letters_become_no_cue_but_a_clear_short_word_does(format):
    stray, clear = speak("E A _ _")[0], speak("OH _ _ GOOD EVENING")[0]
    stray[stray[:, LETTERS.blank_index] == 0] /= 8
    out = ctc.Decoder(LETTERS, input_kind="logits")([np.concatenate([stray, clear])])
    assert out[0].text.endswith("A OH GOOD EVENING")
    assert [x for *_, x in read_back(out, format)] == ["OH", "GOOD EVENING"]


def test_letters_that_come_too_slowly_for_speech_become_no_cue(format):
    slow = np.insert(speak("RO _ _")[0], 3, np.tile(speak("_")[0][0], (60, 1)), 0)
    out = ctc.Decoder(LETTERS)([np.concatenate([slow, speak("GOOD EVENING")[0]])])
    assert out[0].text == "RO GOOD EVENING" and out[0].words[0].confidence > 0.9
    assert [x for *_, x in read_back(out, format)] == ["GOOD EVENING"]


@pytest.mark.parametrize(
    ("characters", "seconds", "lines"),
    [(42, 7.0, 2), (12, 7.0, 3), (20, 7.0, 1), (200, 1.0, 2), (1, 0.05, 2)],
)
def test_limits_hold_and_cues_never_overlap(rng, format, characters, seconds, lines):
    sentences = random_sentences(rng, 30)
    out, _ = aligned(" ".join(sentences), ". ".join(sentences))
    limits = {"max_characters": characters, "max_seconds": seconds, "max_lines": lines}
    cues = read_back(out, format, min_seconds=0, **limits)
    assert " ".join(text for *_, text in cues).split() == ". ".join(sentences).split()
    for start, end, text in cues:
        assert 0 < end - start <= seconds * RATE + 1
        assert all(len(x) <= characters for x in text.split("\n")) or len(text.split()) == 1
        assert text.count("\n") < lines and "." not in text[:-1]
    assert all(a[1] <= b[0] for a, b in itertools.pairwise(cues))


@pytest.mark.parametrize(
    "cues",
    [
        "When the long day was over,\nthey all went home again.",
        "Well, everybody walked slowly\nhome along those white cliffs.",
        "When the last ferry\nhad left the small quay,|we walked home along the cliffs.",
    ],
)
def test_breaks_follow_punctuation_and_balance_lines(format, cues):
    text = cues.replace("\n", " ").replace("|", " ")
    out, _ = aligned(text.upper().replace(",", "").rstrip("."), text)
    assert [x for *_, x in read_back(out, format)] == cues.split("|")


@pytest.mark.parametrize(
    "phrases",
    [
        "会議の 資料は メールで チームの メンバーに 送ってから プロジェクトの チェックを",
        "วันนี้ เรา ไป โรง เรียน และ เล่น น้ำ ทะ เลกัน เพราะ แดด แรง",
    ],
    ids=["japanese", "thai"],
)
def test_no_break_is_inside_a_word_or_a_syllable(format, phrases):
    text = phrases.replace(" ", "")
    out, _ = aligned(text, text, ctc.Vocabulary(sorted(set(text)), add_blank=True))
    lines = [x for *_, cue in read_back(out, format, max_characters=16) for x in cue.split("\n")]
    ends = set(itertools.accumulate(map(len, phrases.split())))
    assert "".join(lines) == text and ends.issuperset(itertools.accumulate(map(len, lines)))
    assert len(lines) > 1 and max(map(len, lines)) <= (8 if "会" in text else 24)


def test_text_stays_text(format):
    text = r"a <i>b</i> --> R&D &lt; {\an8}c x\Ny 1<2"
    out, _ = aligned("A B RAND LT C XNY ONE TWO", text)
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
    spoken, options = "今天天气很好 _ _ 我们走吧", {"rate": 10, "min_seconds": 0}
    out, truth = aligned(spoken, "今天天气很好。我们走吧", vocabulary)
    assert read_back(out, format, **options) == [
        (*truth[0], "今天天气很好。"),
        (*truth[1], "我们走吧"),
    ]
    decoded = ctc.Decoder(vocabulary)([speak(spoken, vocabulary)[0]])
    assert read_back(decoded, format, **options) == [
        (*truth[0], "今天天气很好"),
        (*truth[1], "我们走吧"),
    ]


def test_a_short_sentence_after_a_pause_does_not_flash_either(format):
    out, _ = aligned("WE WENT ON AND _ _ HMM WELL _ _ YES", "We went on and hmm. Well? Yes.")
    assert [x for *_, x in read_back(out, format)] == ["We went on and", "hmm. Well?", "Yes."]


def test_a_decoders_rows(format):
    (logits, truth), decoder = speak("A CAT _ _ SAT"), ctc.Decoder(LETTERS, top_paths=2)
    out = decoder([logits, logits[:0]])
    assert read_back(out, format, min_seconds=0) == [
        (*padded(*truth[:2]), "A CAT"),
        (*padded(truth[2]), "SAT"),
    ]
    assert ctc.to_subtitles(out, RATE, format)[1] == {"srt": "", "vtt": "WEBVTT\n\n"}[format]


def test_words_share_short_gaps_and_pad_other_edges():
    out, _ = aligned("_ A CAT _ SAT", "A splendid cat sat.")
    assert ctc.to_subtitles(out, RATE, "ctm", name="my talk") == [
        "my_talk 1 1.000 0.100 A 1.000\n"
        "my_talk 1 1.100 0.220 cat 1.000\n"
        "my_talk 1 2.320 0.220 sat. 1.000\n"
    ]


@pytest.mark.skipif(not shutil.which("sctk"), reason="sclite is in Debian's package sctk")
def test_sclite_scores_the_ctm(tmp_path):
    out = ctc.Decoder(LETTERS)([speak("A CAT SAT")[0]] * 11)
    (tmp_path / "ctm").write_text("".join(ctc.to_subtitles(out, RATE, "ctm", name="talk")))
    names = sorted({x.split()[0] for x in (tmp_path / "ctm").read_text().splitlines()})
    (tmp_path / "stm").write_text("".join(f"{x} 1 me 0 9 A CAT SAT\n" for x in names))
    command = "sctk sclite -r stm stm -h ctm ctm -o rsum stdout"
    report = subprocess.run(
        command.split(), cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert "Sum | 11 33 | 33 0 0 0 0 0" in " ".join(report.stdout.split())


@pytest.mark.needs("praatio")
def test_json_and_textgrid_have_the_same_words(tmp_path):
    from praatio import textgrid

    out, _ = aligned("_ SAY HI _ NOW", 'Say "hï". Now!')
    content = json.loads(ctc.to_subtitles(out, RATE, "json")[0])
    assert [x["text"] for x in content["cues"]] == ['Say "hï".', "Now!"]
    (tmp_path / "grid").write_text(ctc.to_subtitles(out, RATE, "textgrid")[0])
    grid = textgrid.openTextgrid(str(tmp_path / "grid"), False, "error")
    assert [x.label for x in grid.getTier("sentences").entries] == ['Say "hï".', "Now!"]
    words = [(x["start"], x["end"], x["text"]) for x in content["words"]]
    assert list(map(tuple, grid.getTier("words").entries)) == words
    tokens = grid.getTier("tokens").entries
    assert "".join(x.label for x in tokens) == "SAYHINOW"
    assert (tokens[0].start, tokens[2].end) == words[0][:2]


def test_nan_gives_a_warning():
    logits = speak("A CAT")[0]
    logits[-1] = np.nan
    for out in ctc.Aligner(LETTERS)([logits], ["A cat."]), ctc.Decoder(LETTERS)([logits]):
        with pytest.warns(UserWarning, match="row 0 have NaN"):
            ctc.to_subtitles(out, RATE)


def test_bad_arguments():
    out, _ = aligned("A", "a")
    for arguments, options, message in [
        ((0,), {}, "frames_per_second must be above 0"),
        ((RATE, "sub"), {}, "format must be one of"),
        ((RATE,), {"max_lines": 0}, "max_lines"),
        ((RATE,), {"min_seconds": -1}, "min_seconds"),
        ((RATE, "ctm"), {"name": ["a", "b"]}, "one for each of the 1 rows"),
        ((RATE,), {"max_characters": 0}, "max_characters"),
        ((RATE,), {"max_seconds": float("nan")}, "max_seconds"),
    ]:
        with pytest.raises(ValueError, match=message):
            ctc.to_subtitles(out, *arguments, **options)
    with pytest.raises(TypeError, match="an Aligner or a Decoder, not str"):
        ctc.to_subtitles("a", RATE)
