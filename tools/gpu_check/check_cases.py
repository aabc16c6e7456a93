"""Runs tests/integration/cases on the CUDA kernels."""

import json
from typing import Any

import numpy as np
import torch
from check_kernels import Kernels, through_ffi
from commands import ROOT


def _results(kernels: Kernels, case: dict[str, Any]) -> dict[str, Any]:
    inputs, options = np.array(case["inputs"], np.float32)[:, None], dict(case["options"])
    if "labels" in case:
        if case["call"] == "compat.v1.ctc_loss":
            options |= {"blank_index": -1, "drop_trailing_blanks": True}
        options["blank_index"] = np.int64(options["blank_index"])
        return through_ffi(inputs, np.array([case["labels"]], np.int32), case["frames"], **options)
    tensor = torch.tensor(inputs, device=kernels.device)
    labels, scores = kernels.decoder(tensor, case["frames"], **options)()
    return {"decoded": [path[path >= 0].tolist() for path in labels[0]], "scores": scores[0]}


def run_cases(kernels: Kernels) -> int:
    """Raises on a wrong result, and returns the number of cases."""
    paths = sorted((ROOT / "tests" / "integration" / "cases").glob("*.json"))
    cases = [case for path in paths for case in json.loads(path.read_text())]
    for case in cases:
        results = _results(kernels, case)
        # Under XLA on a GPU, bad labels give NaN in place of an error.
        expected = {"loss": "nan"} if "error" in case["expect"] else case["expect"]
        for key, value in expected.items():
            if key == "decoded":
                np.testing.assert_equal(results[key], value, err_msg=case["id"])
            else:
                wanted = np.array(value, float)
                np.testing.assert_allclose(results[key], wanted, atol=1e-5, err_msg=case["id"])
    return len(cases)
