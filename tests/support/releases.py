"""What a release promises to keep. Run this file to record a new one in tests/compatibility.

A record is never made again: later versions have to live with it.
"""

import json
import sys
from pathlib import Path

import plain_stored_forms
import stored_forms
from tensorflow.python.framework import op_def_registry

from tf_ctc_ops._tensorflow.library import ops

FIXTURES = Path(__file__).parents[1] / "compatibility"


def op_definitions():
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
