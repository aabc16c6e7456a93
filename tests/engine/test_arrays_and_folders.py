"""What tf_ctc_ops.numpy takes: arrays of any framework and layout."""

import numpy as np
import pytest
from arpa_models import babble, spoken
from helpers import needing

import tf_ctc_ops.numpy as ctc

LETTERS = ctc.Vocabulary(" acehmnorst", add_blank=True)
DECODER = ctc.Decoder(LETTERS)
CAT = spoken(LETTERS, *"cat")[0]


class OnlyDLPack:
    def __init__(self, array):
        self._array = array

    def __dlpack__(self, **options):
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._array.__dlpack_device__()


def test_forms_of_an_array(rng):
    logits = babble(rng, LETTERS, 2, 30).round()
    expected = DECODER(logits)
    unaligned = np.frombuffer(b"x" + logits.tobytes(), np.float32, offset=1).reshape(logits.shape)
    for form in (
        logits.tolist(),
        tuple(logits),
        logits.astype(">f4"),
        logits.astype(np.float16),
        logits.transpose(1, 0, 2).copy().transpose(1, 0, 2),
        np.asfortranarray(logits),
        unaligned,
        OnlyDLPack(logits),
    ):
        assert DECODER(form) == expected
    assert DECODER(logits[0].tolist()) == expected[0]
    assert DECODER([]) == DECODER(logits[:0]) == []
    assert DECODER(logits[0, :0]).text == ""


@pytest.mark.parametrize("framework", [needing("torch"), needing("jax")])
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_arrays_of_other_frameworks(rng, framework, dtype):
    logits, lengths = babble(rng, LETTERS, 2, 30).round(), [30, 9]
    module = pytest.importorskip(framework)
    if framework == "torch":
        given = (
            module.tensor(logits, dtype=getattr(module, dtype), requires_grad=True),
            module.tensor(lengths),
        )
    else:
        given = module.numpy.array(logits, dtype), module.numpy.array(lengths)
    assert DECODER(*given) == DECODER(logits, lengths)
    assert DECODER(list(given[0])) == DECODER(logits)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: DECODER(CAT[:, 1:]), ValueError, "11 classes, but the vocabulary has 12"),
        (lambda: DECODER([CAT, CAT.T]), ValueError, "in row 1, the logits have 3 classes"),
        (lambda: DECODER(CAT[0]), ValueError, r"\[T, C\] or \[B, T, C\]"),
        (lambda: DECODER([CAT[None]]), ValueError, r"must hold \[T, C\] arrays"),
        (lambda: DECODER(CAT.astype(int)), TypeError, "int64"),
        (lambda: DECODER(CAT[None], [4]), ValueError, "lengths of row 0 is 4"),
        (lambda: DECODER(CAT[None], [1, 2]), ValueError, "there are 1 rows"),
        (lambda: DECODER(CAT, hotwords="cat"), TypeError, "list or a dict"),
        (lambda: DECODER(CAT, hotwords=[["a"], ["a"]]), ValueError, "hotwords for 2 rows"),
        (lambda: DECODER(CAT, hotwords=["a"], hotword_boosts=[1, 2]), ValueError, "2 boosts"),
        (lambda: DECODER(CAT, lm_weight=-1), ValueError, "lm_weight is -1"),
        (lambda: DECODER(CAT, alpha=1), TypeError, "'alpha'"),
        (lambda: DECODER.stream().step([CAT, CAT]), ValueError, "batch of 2"),
        (lambda: ctc.Decoder(LETTERS, top_paths=17), ValueError, "more paths"),
        (lambda: ctc.Decoder(["a"]), TypeError, "must be a tf_ctc_ops.Vocabulary"),
        (lambda: ctc.Aligner(LETTERS)([CAT], "cat"), TypeError, "list of texts"),
        (lambda: ctc.Aligner(LETTERS)([CAT], ["a", "b"]), ValueError, "batch size 2"),
        (lambda: ctc.Aligner(LETTERS)(CAT, "c\0at"), ValueError, "U\\+0000"),
        (lambda: ctc.Aligner(LETTERS)(CAT.T, "cat"), ValueError, "3 classes"),
    ],
)
def test_bad_input_names_its_cause(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_a_failed_step_leaves_the_stream_as_it_was():
    stream = DECODER.stream()
    stream.step(CAT)
    with pytest.raises(ValueError, match="classes"):
        stream.step(CAT.T, word_bonus=5)
    assert stream.result() == DECODER(CAT)
