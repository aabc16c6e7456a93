"""Programs and files from earlier releases keep working. See releases.py."""

import pickle

import numpy as np
import pytest
import releases
import stored_forms
from numpy.testing import assert_allclose
from releases import recorded

import tf_ctc_ops as ctc

each_release = pytest.mark.parametrize("release", releases.RELEASES, ids=lambda path: path.name)
NEVER_IN_A_GRAPH = {"TfCtcDescribeLanguageModel", "TfCtcBuildPronouncingLexicon"}
# These are read into a new Decoder, whose score may be better than the one that recorded the
# results. They have tests of their own.
READ_BY_A_NEW_DECODER = {"checkpoint", "stream"}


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


@releases.each_recorded_form(
    {name: x for name, x in stored_forms.FORMS.items() if name not in READ_BY_A_NEW_DECODER}
)
def test_stored_forms(release, name):
    releases.check_recorded_form(release, name, stored_forms.FORMS[name])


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
def test_a_checkpoint_restores_the_tables(release):
    form = stored_forms.FORMS["checkpoint"]
    assert form.read(release) == releases.stored_today(form)[0]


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


@releases.each_form(stored_forms.FORMS)
def test_the_next_release_can_be_recorded_and_names_only_public_modules(form):
    releases.check_form_written_today(form)


def test_keras_configurations_from_before_the_later_options():
    shared = {"blank_index": 0, "input_kind": "logits", "backend": "auto"}
    search = {"beam_width": 8, "top_paths": 1, "token_threshold": None, "beam_threshold": None}
    layer = ctc.keras.CTCDecoder.from_config({"vocabulary": None, **search, **shared})
    logits = stored_forms.sample_logits()
    _, scores = ctc.ctc_beam_search_decoder(logits.transpose(1, 0, 2), [40, 40], 8, blank_index=0)
    assert_allclose(layer(logits)["score"], scores[:, 0], rtol=0)
    norms = {"norm_by_label_length": False, "norm_by_times": False, "on_infeasible": "zero"}
    assert ctc.keras.CTCLoss.from_config(shared | norms).get_config()["delay_penalty"] == 0
