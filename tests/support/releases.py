"""What a release promises to keep, and the checks that it is kept.

Run this file to record a new release in tests/compatibility. A record is never made again: later
versions have to live with it.
"""

import functools
import json
import pickletools
import re
import sys
import tempfile
from pathlib import Path

import numpy as np
import plain_stored_forms
import pytest
from numpy.testing import assert_allclose

FIXTURES = Path(__file__).parents[1] / "compatibility"
RELEASES = sorted(FIXTURES.glob("release-*"))
# The text search of these releases is still today's, so what they stored gives the same results.
WITH_TODAYS_SEARCH = set()


def recorded(release, name):
    return json.loads((release / f"{name}.json").read_text())


def _marks(form):
    return [pytest.mark.needs(module) for module in form.needs]


def each_form(forms):
    cases = [pytest.param(form, id=name, marks=_marks(form)) for name, form in forms.items()]
    return pytest.mark.parametrize("form", cases)


def each_recorded_form(forms):
    cases = [
        pytest.param(release, name, id=f"{release.name}-{name}", marks=_marks(form))
        for name, form in forms.items()
        for release in RELEASES
        if name in recorded(release, "results")
    ]
    return pytest.mark.parametrize(("release", "name"), cases)


@functools.cache
def stored_today(form):
    """What a form gives if today's code writes it, and our modules that its pickles name."""
    with tempfile.TemporaryDirectory() as name:
        form.write(Path(name))
        steps = [
            x for path in Path(name).glob("*.pickle") for x in pickletools.genops(path.read_bytes())
        ]
        texts = {value for _, value, _ in steps if isinstance(value, str)}
        return form.read(Path(name)), {x for x in texts if x.startswith("tf_ctc_ops.")}


def check_form_written_today(form):
    results, modules = stored_today(form)
    assert all(number == number for number in results["numbers"])  # None is NaN.
    assert [name for name in modules if "._" in name] == []


def _to_whole_frames(texts):
    """Cuts time codes to tenths of a second, since a cue is widened by part of a frame."""
    return [re.sub(r"(:\d\d,\d)\d\d", r"\1", text) for text in texts]


def _split(numbers, counts):
    """The numbers that no search has given, and the others. Only the latter's count may differ."""
    start, end = counts[0], len(numbers) - counts[2]
    return numbers[:start] + numbers[end:], numbers[start:end]


def check_recorded_form(release, name, form):
    found, expected = form.read(release), recorded(release, "results")[name]
    counts = found["counts"]
    if release.name in WITH_TODAYS_SEARCH or not counts[1]:
        assert _to_whole_frames(found["texts"]) == _to_whole_frames(expected["texts"])
        assert_allclose(found["numbers"], expected["numbers"], atol=3e-4)
        return
    today, _ = stored_today(form)
    # A stream goes on from the hypotheses that the old score kept, so only its end is sure.
    is_stream = name.endswith("streams")
    end = slice(-3 if is_stream else 0, None)
    for text, *allowed in zip(found["texts"], expected["texts"], today["texts"], strict=True):
        assert text.split(" ")[end] in [other.split(" ")[end] for other in allowed]
    fixed, searched = _split(found["numbers"], counts)
    assert_allclose(fixed, _split(expected["numbers"], counts)[0], atol=3e-4)
    wanted = _split(today["numbers"], counts)[1]
    if is_stream:
        # Its scores go on from the stored ones, but its words get today's confidences.
        stored = _split(expected["numbers"], counts)[1]
        is_near = np.isclose(searched, wanted, atol=0.02) if len(wanted) == len(stored) else False
        searched, wanted = (np.where(is_near, 0, x) for x in (searched, stored))
    assert_allclose(searched, wanted, atol=0.02)


def op_definitions():
    from tensorflow.python.framework import op_def_registry

    from tf_ctc_ops._tensorflow.library import ops

    def describe(definition):
        def lines(parts):
            return [" ".join(str(part).split()) for part in parts]

        attributes = {
            a.name: {
                "type": a.type,
                "default": lines([a.default_value])[0] if a.HasField("default_value") else None,
                "allowed": [
                    *a.allowed_values.list.type,
                    *map(bytes.decode, a.allowed_values.list.s),
                ],
            }
            for a in definition.attr
        }
        arguments = lines([*definition.input_arg, "->", *definition.output_arg])
        return {"arguments": arguments, "attributes": attributes}

    names = (name for name in dir(ops) if name.startswith("TfCtc") and name[0].isupper())
    definitions = (op_def_registry.get(name) for name in names)
    return {x.name: describe(x) for x in definitions if x is not None}


def write_json(path, entries):
    lines = (f" {json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def record(release):
    """Adds to the release's folder the stored forms that it lacks."""
    import stored_forms

    if not release.exists():
        release.mkdir()
        write_json(release / "ops.json", op_definitions())
        write_json(release / "results.json", {})
    results = json.loads((release / "results.json").read_text())
    for name, form in (stored_forms.FORMS | plain_stored_forms.FORMS).items():
        if name not in results:
            form.write(release)
            results[name] = form.read(release)
    write_json(release / "results.json", results)


if __name__ == "__main__":
    record(FIXTURES / f"release-{sys.argv[1]}")
