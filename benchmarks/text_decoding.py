"""Error rates with default options, beside a peer at its defaults."""

import argparse
from pathlib import Path

import harness
from emission_sets import EmissionSet, language_model
from peer_decoder import peer_call

import tf_ctc_ops.numpy as ctc


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="has the files that docs/benchmarks.md lists")
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    options = parser.parse_args()
    harness.print_header("set", "no model", "word model", "character model", "peer")
    for name in ("asr", "subword", "ocr"):
        data = EmissionSet(options.folder / f"{name}_{options.split}.npz")
        models = [language_model(options.folder, name, unit) for unit in ("word", "character")]
        decoders = (ctc.Decoder(data.vocabulary, language_model=x) for x in (None, *models))
        texts = [[out.text for out in decoder(data.rows)] for decoder in decoders]
        harness.print_row(name, *map(data.error_rates, [*texts, peer_call(data, models[0])()]))


if __name__ == "__main__":
    main()
