"""Where an aligned recording is cut into training clips, and which of them are dropped."""

import pytest
from speech import LETTERS, speak

import tf_ctc_ops.numpy as ctc
from tf_ctc_ops.numpy._subtitles import clips


def clips_of(spoken, text, max_seconds=20):
    (logits, truth), aligner = speak(spoken), ctc.Aligner(LETTERS)
    return clips.clips_of(aligner, logits, aligner(logits, text), 50, max_seconds), truth


def test_clips_end_at_pauses_and_wrong_ones_are_dropped():
    spoken = "WE SAIL HOME _ THE WIND IS HIGH _ A LONG TALE _ WITH A PAUSE IN IT _ SO WE ROW"
    text = "JO: We sail home. The sugar is high. Never read this. "
    found, truth = clips_of(spoken, text + "A long tale, with a pause in it. We row.", 2)
    kept = [x for x in found if not x.reason_to_drop(clips.MIN_CONFIDENCE)]
    assert [x.text for x in kept] == ["We sail home.", "A long tale,", "with a pause in it."]
    assert kept[1][1:3] == pytest.approx((truth[7][0] / 50 - 0.25, truth[9][1] / 50 + 0.25))
    assert found[1].reason_to_drop(0.3) == "it does not agree with its text"
    assert found[-1].reason_to_drop(0) == "other speech touches it"


CUE = "1\n00:00:00,000 --> 00:00:02,000\n"
ASS = (
    "[Script Info]\nScriptType: v4.00+\n\n[Events]\n"
    "Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text\n"
    "Dialogue: 0,0:00:00.00,0:00:00.80,Default,Ann,0,0,0,,We sail home\n"
    "Dialogue: 0,0:00:00.80,0:00:02.00,Default,Bob,0,0,0,,not before dawn\n"
)


@pytest.mark.parametrize(
    "text",
    [
        "ANN: We sail home\nBOB: not before dawn",
        "Ann: We sail home. Bob: Not before dawn.",
        "Speaker 1 (00:00): We sail home.\nSpeaker 2 (00:01): Not before dawn.",
        "[Ann]: We sail home\n[Bob]: not before dawn",
        "ANN: We sail home.\nBOB: Quickly, with jugs of milk. Not before dawn.",
        CUE + "ANN: We sail home\nBOB: not before dawn\n",
        CUE + "- We sail home\n- not before dawn\n",
        CUE + ">> We sail home >> not before dawn\n",
        "WEBVTT\n\n00:00.000 --> 00:02.000\n<v Ann>We sail home</v>\n<v Bob>not before dawn</v>\n",
        pytest.param(ASS, marks=pytest.mark.needs("pysubs2")),
    ],
)
def test_no_clip_joins_two_speakers(text):
    found, _ = clips_of("WE SAIL HOME NOT BEFORE DAWN", text)
    assert [x.text.strip("->. ").lower() for x in found] == ["we sail home", "not before dawn"]
    assert found[0].end <= found[1].start and min(x.confidence for x in found) > 0.9


def test_one_speakers_sentences_share_a_clip():
    (clip,), _ = clips_of("WE SAIL HOME NOT BEFORE DAWN", "ANN: We sail home. Not before dawn.")
    assert clip.text == "We sail home. Not before dawn."
