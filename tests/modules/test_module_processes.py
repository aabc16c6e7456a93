"""TensorFlow's text classes in worker processes, and their use of memory."""

import pytest
from engine.test_processes import COPIES_OF_A_LIST, PRELUDE
from fork_server import run_after_tensorflow
from helpers import run_python


def test_tensorflows_decoder_reads_probabilities_in_a_forked_worker():
    code = """
import tensorflow as tf
tf.config.threading.set_intra_op_parallelism_threads(2)
decoder = tf_ctc_ops.Decoder(ctc.Vocabulary(map(chr, range(0x4E00, 0x55CF)), add_blank=True))
def read():
    return decoder([0.999 * np.eye(100, 2000, dtype="f") + 0.001 / 2000]).to_list()
expected = read()
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply_async(read).get(60) == expected, len(expected[0].text))
"""
    assert run_python(PRELUDE + code).split() == ["True", "99"]


def test_a_list_of_arrays_is_copied_only_once():
    assert float(run_after_tensorflow(PRELUDE + "ctc = tf_ctc_ops" + COPIES_OF_A_LIST)) < 1.3


@pytest.mark.parametrize("call", ["decoder", "tf.function(decoder)"])
def test_deleted_decoders_free_their_hotwords(call):
    code = f"""
import tensorflow as tf
words, sizes = rng.integers(97, 123, (20_000, 9), "u1").view("S9").ravel().tolist(), []
for width in range(1, 21):
    decoder = tf_ctc_ops.Decoder(vocabulary, beam_width=width, hotwords=words[width:])
    {call}(np.zeros((1, 1, 28), "f"))
    gc.collect()
    sizes.append(megabytes("VmRSS"))
print(sizes[-1] - sizes[4])
"""
    assert float(run_after_tensorflow(PRELUDE + code)) < 40
