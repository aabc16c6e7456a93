"""TensorFlow's Vocabulary with tensors, in datasets and in graphs."""

import pytest
import tensorflow as tf
from engine.vocabulary.test_conventions import LISTS
from engine.vocabulary.test_vocabulary import CHARACTERS, SENTENCEPIECE

import tf_ctc_ops as ctc


def texts(strings):
    return [text.decode() for text in strings.numpy()]


@pytest.mark.parametrize(
    "ids",
    [
        tf.constant([[5, 6, -1], [-1, -1, -1], [7, 0, 0]]),
        tf.ragged.constant([[5, 6], [], [7]]),
        tf.ragged.constant([[5, 6], [], [7]], tf.int64).to_sparse(),
    ],
    ids=["padded", "ragged", "sparse"],
)
def test_forms_of_ids(ids):
    assert texts(ctc.Vocabulary(CHARACTERS).decode(ids)) == ["ab", "", "é"]


def test_inside_datasets_and_graphs():
    vocabulary = ctc.Vocabulary(SENTENCEPIECE)
    lines = ["the tree", "", "here"]
    dataset = tf.data.Dataset.from_tensor_slices(lines)
    for batches in (
        dataset.map(vocabulary.encode).padded_batch(3),
        dataset.batch(3).map(vocabulary.encode),
    ):
        assert texts(next(iter(batches.map(vocabulary.decode)))) == lines
    assert vocabulary.encode([]).to_list() == []


@pytest.mark.parametrize("convention", LISTS)
def test_a_text_that_ends_inside_a_character_is_the_same_on_both_sides(convention):
    plain = ctc.numpy.Vocabulary([*LISTS[convention], "<|en|>", "<blk>"])
    module = ctc.Vocabulary.from_config(plain.get_config())
    rows = [list(range(end)) for end in range(len(LISTS[convention]) + 1)]
    assert texts(module.decode(rows)) == plain.decode(rows)


@pytest.mark.parametrize(
    ("text", "message"),
    [("ab ß", "text 1, the character 'ß'"), (b"a\xff", "0xFF is not valid UTF-8")],
)
def test_an_unknown_character_is_the_ops_error(text, message):
    with pytest.raises(tf.errors.InvalidArgumentError, match=message):
        ctc.Vocabulary(CHARACTERS).encode(["", text])
