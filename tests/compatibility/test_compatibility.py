"""Programs and files from earlier releases keep working. See releases.py."""

import json
import pickle
import re

import numpy as np
import pytest
import releases
import stored_forms
from numpy.testing import assert_allclose

import tf_ctc_ops as ctc

RELEASES = sorted(releases.FIXTURES.glob("release-*"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
NEVER_IN_A_GRAPH = {"TfCtcDescribeLanguageModel", "TfCtcBuildPronouncingLexicon"}
# These are read into a new Decoder, whose score is better than the one that recorded the results.
READ_BY_A_NEW_DECODER = {"checkpoint", "stream"}
# These have a search with a language model, which gets today's score.
MIGRATED = {
    "models",
    "saved_decoder",
    "pickles",
    "compiled_model",
    "guided_decoders",
    "committed_streams",
}


def recorded(release, name):
    return json.loads((release / f"{name}.json").read_text())


def to_whole_frames(texts):
    """Cuts time codes to tenths of a second, since a cue is widened by part of a frame."""
    return [re.sub(r"(:\d\d,\d)\d\d", r"\1", text) for text in texts]


def op_breaks(old, new):
    # These inputs are lists, which are empty by default.
    added = [x for x in new["arguments"] if x not in old["arguments"]]
    optional = [x for x in added if any(name in x for name in ("keeper", "steps", "romanised"))]
    if old["arguments"] != [x for x in new["arguments"] if x not in optional]:
        yield "its inputs or outputs differ"
    for name, before in old["attributes"].items():
        now = new["attributes"].get(name, {})
        if any(now.get(key) != before[key] for key in ("type", "default")):
            yield f"{name} is gone, or has another type or default"
        elif now["allowed"] and not set(now["allowed"]) >= set(before["allowed"] or [None]):
            yield f"{name} allows less"
    for name in new["attributes"].keys() - old["attributes"].keys():
        if new["attributes"][name]["default"] is None:
            yield f"{name} has no default"


@each_release
def test_op_definitions(release):
    now = releases.op_definitions()
    old = recorded(release, "ops")
    stored = old.keys() - NEVER_IN_A_GRAPH
    assert [(name, x) for name in stored for x in op_breaks(old[name], now[name])] == []


def test_breaks_are_noticed():
    loss = releases.op_definitions()["TfCtcLoss"]
    flag = {"type": "bool", "default": None, "allowed": []}
    narrower = loss["attributes"]["input_kind"] | {"allowed": ["logits"]}
    for change in ({"new": flag}, {"time_major": flag}, {"input_kind": narrower}):
        assert list(op_breaks(loss, loss | {"attributes": loss["attributes"] | change}))
    assert list(op_breaks(loss, loss | {"arguments": loss["arguments"][1:]}))


@pytest.mark.parametrize(
    ("release", "name"),
    [
        (release, name)
        for release in RELEASES
        for name in recorded(release, "results")
        if name not in READ_BY_A_NEW_DECODER
    ],
    ids=lambda value: getattr(value, "name", value),
)
def test_stored_forms(tmp_path, release, name):
    form = stored_forms.FORMS[name]
    found, expected = form.read(release), recorded(release, "results")[name]
    if name not in MIGRATED:
        assert to_whole_frames(found["texts"]) == to_whole_frames(expected["texts"])
        assert_allclose(found["numbers"], expected["numbers"], atol=3e-4)
        return
    # What a search gives is now as from a new one, and all else is as it was.
    form.write(tmp_path)
    today = form.read(tmp_path)
    for text, *allowed in zip(found["texts"], expected["texts"], today["texts"], strict=True):
        # A stream goes on from the hypotheses that the old score kept, so only its end is sure.
        end = slice(-3 if name == "committed_streams" else 0, None)
        assert text.split(" ")[end] in [other.split(" ")[end] for other in allowed]
    allowed = np.array(expected["numbers"] + today["numbers"])
    assert_allclose([np.abs(allowed - x).min() for x in found["numbers"]], 0, atol=0.02)


@each_release
def test_only_the_old_default_weights_change(release):
    decoder = pickle.loads((release / "decoder.pickle").read_bytes())
    new = ctc.Decoder(stored_forms.VOCABULARY, lm_weight=0.7, **stored_forms.search_options())
    assert decoder.weights == new.weights
    assert (
        decoder.commit(decoder.step(decoder.start(2), stored_forms.sample_logits()))[0].text[0, 0]
        != ""
    )


@each_release
def test_a_checkpoint_restores_the_tables(tmp_path, release):
    form = stored_forms.FORMS["checkpoint"]
    form.write(tmp_path)
    assert form.read(release) == form.read(tmp_path)


@each_release
def test_a_stream_in_mid_word_keeps_its_texts_and_goes_on(release):
    options = stored_forms.search_options()
    decoder = ctc.Decoder(stored_forms.VOCABULARY, top_paths=8, **options)
    with np.load(release / "stream.npz") as arrays:
        state = dict(arrays)
    texts = recorded(release, "results")["stream"]["texts"]
    so_far = decoder.result(state, final=False).text.numpy().astype(str)
    assert texts[0] in so_far[0] and texts[1] in so_far[1]
    rest = stored_forms.sample_logits()[:, stored_forms.MID_WORD :]
    state = decoder.step(state, rest)
    assert_allclose(state["weights"], list(decoder.weights.values()))
    whole, expected = (
        decoder.result(state).to_list(),
        decoder(stored_forms.sample_logits()).to_list(),
    )
    assert [x.text.split()[2:] for x in whole] == [x.text.split()[2:] for x in expected]


@pytest.mark.parametrize("name", stored_forms.FORMS)
def test_the_next_release_can_be_recorded(tmp_path, name):
    form = stored_forms.FORMS[name]
    form.write(tmp_path)
    assert not np.isnan(form.read(tmp_path)["numbers"]).any()


def test_keras_configurations_from_before_the_later_options():
    shared = {"blank_index": 0, "input_kind": "logits", "backend": "auto"}
    search = {"beam_width": 8, "top_paths": 1, "token_threshold": None, "beam_threshold": None}
    layer = ctc.keras.CTCDecoder.from_config({"vocabulary": None, **search, **shared})
    logits = stored_forms.sample_logits()
    _, scores = ctc.ctc_beam_search_decoder(logits.transpose(1, 0, 2), [40, 40], 8, blank_index=0)
    assert_allclose(layer(logits)["score"], scores[:, 0], rtol=0)
    norms = {"norm_by_label_length": False, "norm_by_times": False, "on_infeasible": "zero"}
    assert ctc.keras.CTCLoss.from_config(shared | norms).get_config()["delay_penalty"] == 0
