"""Reading files as people have them: joined, damaged, cut short, and with gaps and jumps."""

import io
import wave
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose
from recordings import RATE, write_media

pytestmark = pytest.mark.needs("av")


def part(format, codec, layout="stereo", rate=48_000, starts=(0, 1, 2), pictures=0):
    """A second of noise from each start on, and a picture in each of the first half seconds."""
    import av

    with av.open(data := io.BytesIO(), "w", format=format) as file:
        video = pictures and file.add_stream("mpeg2video", 25, width=16, height=16)
        stream, rng = file.add_stream(codec, rate, layout=layout), np.random.default_rng(0)
        for number in range(25 * pictures):
            picture = av.VideoFrame(16, 16, "yuv420p")
            picture.pts = number
            file.mux(video.encode(picture))
        for number, start in enumerate(starts):
            samples = np.float32(rng.normal(0, 0.2, (1, rate)))
            frame = av.AudioFrame.from_ndarray(samples, "flt", "mono")
            frame.rate, frame.pts, frame.time_base = rate, number * rate, Fraction(1, rate)
            for packet in stream.encode(frame) + (stream.encode() if start == starts[-1] else []):
                packet.pts = packet.dts = packet.pts + round((start - number) / packet.time_base)
                file.mux(packet)
    return data.getvalue()


def read(tmp_path, content, track=None):
    """Returns the seconds, those of them that have sound, and the remarks."""
    from tf_ctc_ops.speech._media import Media

    (tmp_path / "talk").write_bytes(content)
    media = Media(tmp_path / "talk", track)
    blocks = [(len(x), np.count_nonzero(x)) for x in media.blocks(RATE)]
    assert max(blocks)[0] < 10 * RATE
    return *(np.sum(blocks, 0) / RATE), " ".join(media.remarks)


def about(seconds):
    return pytest.approx(seconds, abs=0.2)


FORMATS = {
    "mp3": "libmp3lame",
    "wav": "pcm_s16le",
    "flac": "flac",
    "ogg": "libopus",
    "matroska": "libopus",
    "mpegts": "aac",
    "adts": "aac",
}


@pytest.mark.parametrize(("format", "codec"), [*FORMATS.items(), ("mp4", "aac")])
def test_a_sound_file_gets_no_remark(tmp_path, format, codec):
    assert read(tmp_path, part(format, codec)) == (about(3), about(3), "")


@pytest.mark.parametrize("second", [{}, {"layout": "mono"}])
@pytest.mark.parametrize("format", ["mp3", "wav", "ogg", "mpegts", "adts"])
def test_joined_parts_all_play(tmp_path, format, second):
    joined = part(format, FORMATS[format]) + part(format, FORMATS[format], **second)
    assert read(tmp_path, joined)[:2] == (about(6), about(6))


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(("format", "codec"), [("mpegts", "ac3"), ("adts", "aac")])
def test_the_rate_and_the_channels_may_change(tmp_path, format, codec, order):
    parts = part(format, codec), part(format, codec, "5.1", 32_000, (3, 4, 5))
    assert read(tmp_path, b"".join(parts[::order]))[:2] == (about(6), about(6))


def test_a_stream_that_appears_late_does_no_harm(tmp_path, monkeypatch):
    monkeypatch.setattr("tf_ctc_ops.speech._reading._PROBING", {"probesize": "20000"})
    # The packets of the sound, with the identifier 0x100, get a new one in the copy.
    whole = bytearray(2 * part("mpegts", "ac3"))
    for start in range(len(whole) // 2, len(whole), 188):
        whole[start + 2] += 9 * (whole[start + 1] & 0x1F == 1)
    seconds, _, remarks = read(tmp_path, whole)
    assert seconds == about(3) and remarks


def test_parts_that_ffmpeg_cannot_play_are_reported(tmp_path):
    seconds, _, remarks = read(tmp_path, 2 * part("mp4", "aac"))
    assert seconds == about(3) and "plays nothing from its last 5" in remarks


def test_a_jump_of_a_streams_clock_takes_no_time(tmp_path):
    seconds, _, remarks = read(tmp_path, part("mpegts", "ac3", starts=(0, 3600, 3601)))
    assert seconds == about(3) and "clock that jumps at 0:00:01" in remarks


@pytest.mark.parametrize(("format", "gap", "pictures"), [("matroska", 600, 0), ("mpegts", 20, 22)])
def test_a_true_gap_becomes_silence(tmp_path, format, gap, pictures):
    content = part(format, "ac3", starts=(0, 1 + gap), pictures=pictures)
    seconds, with_sound, remarks = read(tmp_path, content)
    assert (seconds, with_sound) == (about(2 + gap), about(2)) and "gap in its sound" in remarks


def test_a_bad_packet_is_skipped(tmp_path, rng):
    content = bytearray(part("mp4", "aac"))
    content[20_000:21_000] = rng.bytes(1000)
    seconds, _, remarks = read(tmp_path, content)
    assert seconds == about(3) and "is damaged at 0:00:01" in remarks


@pytest.mark.parametrize("format", ["mp3", "wav", "flac", "matroska"])
def test_a_file_that_was_cut_short_is_reported(tmp_path, format):
    whole = part(format, FORMATS[format])
    seconds, _, remarks = read(tmp_path, whole[: len(whole) // 2])
    assert 1 < seconds < 2 and "is cut short" in remarks


@pytest.mark.parametrize(("format", "codec"), [("ogg", "libopus"), ("mpegts", "ac3")])
def test_a_cut_is_reported_where_no_length_is_stated(tmp_path, format, codec):
    whole = part(format, codec)
    assert read(tmp_path, whole)[2] == ""
    assert " at 0:00:02" in read(tmp_path, whole[: len(whole) * 5 // 6])[2]


@pytest.mark.parametrize("codec", ["pcm_s16le", "adpcm_ms"])
def test_a_wave_file_from_a_pipe_gets_no_remark(tmp_path, codec):
    content = bytearray(part("wav", codec))
    for size in 4, content.index(b"data") + 4:
        content[size : size + 4] = 4 * b"\xff"
    assert read(tmp_path, content) == (about(3), about(3), "")


def mixed(tmp_path, left, right):
    from tf_ctc_ops.speech._media import Media

    with wave.open(str(tmp_path / "talk.wav"), "wb") as file:
        file.setparams((2, 2, RATE, 0, "NONE", ""))
        file.writeframes(np.int16(32_768 * np.stack([left, right], 1)).tobytes())
    return np.concatenate(list(Media(tmp_path / "talk.wav").blocks(RATE)))


@pytest.mark.parametrize("gain", [1, 0, -0.7, -1])
def test_an_inverted_channel_does_not_cancel_the_other(tmp_path, rng, gain):
    voice = rng.normal(0, 0.1, 3 * RATE)
    assert_allclose(mixed(tmp_path, voice, gain * voice), voice * (1 + abs(gain)) / 2, atol=1e-4)


def test_wide_stereo_keeps_the_voice_in_its_middle(tmp_path, rng):
    voice, music = rng.normal(0, [[0.05], [0.1]], (2, 3 * RATE))
    assert_allclose(mixed(tmp_path, voice + music, voice - music), voice, atol=1e-4)


def test_sound_that_starts_late_keeps_the_videos_clock(tmp_path):
    from tf_ctc_ops.speech._media import Media

    tone = np.sin(np.arange(44_100) / 9) * (np.arange(44_100) > 22_050)
    write_media(str(tmp_path / "talk.mp4"), tone, "aac", 44_100, 3)
    samples = np.concatenate(list(Media(tmp_path / "talk.mp4").blocks(RATE)))
    assert np.argmax(samples > 0.3) / RATE == pytest.approx(3.5, abs=0.01)


def test_a_track_is_chosen_or_named(tmp_path):
    import av

    with av.open(data := io.BytesIO(), "w", format="matroska") as file:
        streams = [file.add_stream("flac", RATE, layout="mono") for _ in range(2)]
        streams[1].metadata["language"] = "deu"
        for seconds, stream in enumerate(streams, 1):
            frame = av.AudioFrame.from_ndarray(np.ones((1, seconds * RATE), "h"), "s16", "mono")
            frame.rate, frame.pts = RATE, 0
            file.mux(stream.encode(frame) + stream.encode())
    assert "sound tracks 0, 1 (deu). Track " in read(tmp_path, data.getvalue())[2]
    assert [read(tmp_path, data.getvalue(), x)[::2] for x in (0, 1)] == [(1, ""), (2, "")]
    with pytest.raises(ValueError, match=r"no sound track 2, but only 0, 1 \(deu\)"):
        read(tmp_path, data.getvalue(), 2)
