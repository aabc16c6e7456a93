"""`ctc find`."""

import argparse

import tf_ctc_ops.numpy as ctc
from tf_ctc_ops._command import steps
from tf_ctc_ops.speech._samples import clock


def run(options: argparse.Namespace) -> bool:
    model = steps.load_model(options)
    alphabet = model.vocabulary._alphabet()
    if all(
        alphabet.lacks(x, in_any_case=True) and not alphabet.respellings(x) for x in options.phrases
    ):
        raise ValueError(
            "the model's tokens cannot spell any of the phrases; write them as they are spoken"
        )
    logits = model.listen(options.media, track=options.track)
    aligner = ctc.Aligner(model.vocabulary)
    hits = aligner.find(logits, options.phrases, min_confidence=options.min_confidence)
    for hit in hits:
        print(f"{clock(hit.start / model.frames_per_second)}\t{hit.confidence:.2f}\t{hit.text}")
    if not hits:
        steps.say("Found nothing")
    return True
