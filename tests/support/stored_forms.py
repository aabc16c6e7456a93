"""Each way in which users store our objects: how to write it, and what it gives when read."""

import pickle
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf

import tf_ctc_ops as ctc

ARPA = Path(__file__).with_name("tiny.arpa")
VOCABULARY = ctc.Vocabulary(" acehmnorst", add_blank=True)
TEXTS = ["the cat sat on a mat", "a car ran on the hat"]
MID_WORD = 11  # By this frame the rows have read "the ca" and "a car ".


class Form(NamedTuple):
    write: Callable
    read: Callable


def sample_logits():
    """The same on every version of NumPy."""
    noise = np.sin(np.arange(2 * 40 * 12) ** 2 % 997).reshape(2, 40, 12)
    texts = VOCABULARY.encode(TEXTS).to_tensor().numpy()
    path = np.stack([texts, 0 * texts], -1).reshape(2, 40)
    return (3 * noise + 5 * np.eye(12)[path]).astype(np.float32)


def search_options():
    return {
        "language_model": ctc.LanguageModel.from_arpa(ARPA),
        "lexicon": ["the cat sat on a mat", "car ran hat hats"],
        "hotwords": {"the hat": 2},
        "beam_width": 8,
    }


def plain_values(texts, numbers):
    def as_text(value):
        return value.decode() if isinstance(value, bytes) else str(value)

    return {
        "texts": [as_text(text) for array in texts for text in np.ravel(array)],
        "numbers": [round(float(x), 4) for array in numbers for x in np.ravel(array)],
    }


def write_models(folder):
    module = tf.Module()
    decoder = ctc.Decoder(VOCABULARY, **search_options())
    module.tables = decoder.variables

    def train(logits):
        arguments = {"labels": [[2, 3], [4, 4]], "logits": logits, "logits_time_major": False}
        with tf.GradientTape() as tape:
            tape.watch(logits)
            loss = ctc.ctc_loss(**arguments)
        return loss, tape.gradient(loss, logits)[0, 0], ctc.ctc_forced_align(**arguments).log_prob

    signature = [tf.TensorSpec([2, None, 12])]
    module.decode = tf.function(lambda logits: decoder(logits), input_signature=signature)
    module.train = tf.function(train, input_signature=signature)
    tf.saved_model.save(module, folder / "saved_model")
    logits = keras.Input((None, 12))
    layer = ctc.keras.CTCDecoder(VOCABULARY, **search_options())
    keras.Model(logits, layer(logits)).save(folder / "reader.keras")


def read_models(folder):
    logits = sample_logits()
    module = tf.saved_model.load(folder / "saved_model")
    out = module.decode(logits)
    read = keras.saving.load_model(folder / "reader.keras")(logits)
    numbers = [out.score, out.word_end.flat_values, read["score"], *module.train(logits)]
    return plain_values([out.text[:, 0], read["text"]], numbers)


def write_saved_decoder(folder):
    tf.saved_model.save(ctc.Decoder(VOCABULARY, **search_options()), folder / "saved_decoder")


def read_saved_decoder(folder):
    decoder, logits = tf.saved_model.load(folder / "saved_decoder"), sample_logits()
    state = decoder.step(decoder.start(2), logits[:, :MID_WORD])
    outs = decoder(logits), decoder.result(decoder.step(state, logits[:, MID_WORD:]))
    return plain_values([out.text for out in outs], [out.score for out in outs])


def write_pickles(folder):
    options, logits = search_options(), sample_logits()
    decoder = ctc.Decoder(VOCABULARY, lm_weight=0.7, top_paths=2, **options)
    out = decoder(logits)  # A decoder that has been called holds more than a new one.
    alignment = ctc.ctc_forced_align(VOCABULARY.encode(TEXTS), logits, logits_time_major=False)
    pieces = ["<unk>", "▁", "▁the", "re", "e", "<0xC3>", "<0xA9>"]
    objects = {
        "vocabulary": ctc.Vocabulary(pieces, -1, add_blank=True, unknown_token="<unk>"),
        "language_model": options["language_model"],
        "decoder": decoder,
        "results": (
            out,
            alignment,
            ctc.aligned_words(alignment, VOCABULARY),
            decoder.tune(logits, TEXTS, progress=False),
        ),
        "functions": (ctc.ctc_loss, ctc.ctc_greedy_decoder, ctc.ctc_forced_align),
        "keras_objects": (ctc.keras.CTCLoss(norm_by_label_length=True), ctc.keras.MaskFrames()),
    }
    for name, value in objects.items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(value))


def read_pickles(folder):
    def load(name):
        return pickle.loads((folder / f"{name}.pickle").read_bytes())

    logits, vocabulary, model = sample_logits(), load("vocabulary"), load("language_model")
    ids, out = vocabulary.encode("there é x"), load("decoder")(logits)
    old_out, alignment, words, tuning = load("results")
    assert load("functions") == (ctc.ctc_loss, ctc.ctc_greedy_decoder, ctc.ctc_forced_align)
    loss, mask = load("keras_objects")
    texts = [vocabulary.decode(ids).numpy(), out.text, old_out.text, words.words.flat_values]
    numbers = [ids, model.counts, model.score(TEXTS), out.score, out.word_end.flat_values]
    numbers += [old_out.score, alignment.log_prob, tuning.word_error_rate]
    numbers += [loss(VOCABULARY.encode(TEXTS), mask(logits, [40, 39]))]
    return plain_values(texts, numbers)


def write_checkpoint(folder):
    decoder = ctc.Decoder(VOCABULARY, **search_options())
    tf.train.Checkpoint(decoder=decoder).write(folder / "checkpoint" / "decoder")


def read_checkpoint(folder):
    """The decoder's tables are wiped first, so the result comes from the checkpoint's."""
    decoder = ctc.Decoder(VOCABULARY, **search_options())
    for tables in decoder.variables:
        tables.assign(tf.zeros_like(tables))
    tf.train.Checkpoint(decoder=decoder).read(folder / "checkpoint" / "decoder").assert_consumed()
    out = decoder(sample_logits())
    return plain_values([out.text], [out.lm_score, out.word_end.flat_values])


def write_stream(folder):
    decoder = ctc.Decoder(VOCABULARY, **search_options())
    state = decoder.step(decoder.start(2), sample_logits()[:, :MID_WORD])
    arrays = {name: value.numpy() for name, value in state.items()}
    np.savez(folder / "stream.npz", **arrays | {"hotwords": arrays["hotwords"].astype(bytes)})


def read_stream(folder):
    decoder = ctc.Decoder(VOCABULARY, **search_options())
    with np.load(folder / "stream.npz") as arrays:
        state = {name: tf.constant(array) for name, array in arrays.items()}
    so_far = decoder.result(state, final=False)
    out = decoder.result(decoder.step(state, sample_logits()[:, MID_WORD:]))
    return plain_values([so_far.text, out.text], [out.lm_score, out.word_end.flat_values])


def training_data():
    return [sample_logits(), np.array([40, 40])], VOCABULARY.encode(TEXTS).to_tensor().numpy()


def write_compiled_model(folder):
    inputs = [keras.Input((None, 12)), keras.Input((), dtype="int32")]
    projected = keras.layers.Dense(12, kernel_initializer="identity")(inputs[0])
    logits = ctc.keras.MaskFrames()(projected, inputs[1])
    model = keras.Model(inputs, logits)
    metrics = [ctc.keras.CharacterErrorRate(VOCABULARY), ctc.keras.WordErrorRate(VOCABULARY)]
    model.compile("adam", ctc.keras.CTCLoss(norm_by_label_length=True), metrics=metrics)
    model.train_on_batch(*training_data())
    model.save(folder / "compiled.keras")

    labels = keras.Input((None,), dtype="int32")
    scored = ctc.keras.CTCLossLayer(delay_penalty=0.01)(labels, logits)
    read = ctc.keras.CTCDecoder(VOCABULARY, 8, top_paths=4)(scored)
    keras.Model([*inputs, labels], read).save(folder / "layers.keras")


def read_compiled_model(folder):
    inputs, labels = training_data()
    model = keras.saving.load_model(folder / "compiled.keras")
    model.train_on_batch(inputs, labels)
    logs = model.evaluate(inputs, labels, verbose=0, return_dict=True)
    layers = keras.saving.load_model(folder / "layers.keras")
    read = layers([*inputs, labels])
    numbers = [*(logs[name] for name in sorted(logs)), read["score"], read["length"], layers.losses]
    return plain_values([sorted(logs), read["text"]], numbers)


FORMS = {
    "models": Form(write_models, read_models),
    "saved_decoder": Form(write_saved_decoder, read_saved_decoder),
    "pickles": Form(write_pickles, read_pickles),
    "checkpoint": Form(write_checkpoint, read_checkpoint),
    "stream": Form(write_stream, read_stream),
    "compiled_model": Form(write_compiled_model, read_compiled_model),
}
