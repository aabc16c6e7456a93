"""The stored forms of the TensorFlow side: how to write each, and what it gives when read."""

import json

import keras
import numpy as np
import tensorflow as tf
from plain_stored_forms import (
    ARPA,
    CALIBRATION,
    KENLM,
    MID_WORD,
    PATTERN,
    TEXTS,
    Form,
    dump,
    format_3_vocabularies,
    load,
    plain_values,
    sample_logits,
)

import tf_ctc_ops as ctc

VOCABULARY = ctc.Vocabulary(" acehmnorst", add_blank=True)
PIECES = ["<unk>", "▁", "▁the", "▁a", "at", "c", "s", "m", "a", "t", "<0xC3>", "<0xA9>"]


def search_options():
    return {
        "language_model": ctc.LanguageModel.from_file(ARPA),
        "lexicon": ["the cat sat on a mat", "car ran hat hats"],
        "hotwords": {"the hat": 2},
        "beam_width": 8,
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
    searched = [out.score, out.word_end.flat_values, read["score"]]
    return plain_values([out.text[:, 0], read["text"]], [], searched, module.train(logits))


def write_saved_decoder(folder):
    tf.saved_model.save(ctc.Decoder(VOCABULARY, **search_options()), folder / "saved_decoder")


def read_saved_decoder(folder):
    decoder, logits = tf.saved_model.load(folder / "saved_decoder"), sample_logits()
    state = decoder.step(decoder.start(2), logits[:, :MID_WORD])
    outs = decoder(logits), decoder.result(decoder.step(state, logits[:, MID_WORD:]))
    return plain_values([out.text for out in outs], searched=[out.score for out in outs])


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
        dump(value, folder / f"{name}.pickle")


def read_pickles(folder):
    def stored(name):
        return load(folder / f"{name}.pickle")

    logits, vocabulary, model = sample_logits(), stored("vocabulary"), stored("language_model")
    ids, out = vocabulary.encode("there é x"), stored("decoder")(logits)
    old_out, alignment, words, tuning = stored("results")
    assert stored("functions") == (ctc.ctc_loss, ctc.ctc_greedy_decoder, ctc.ctc_forced_align)
    loss, mask = stored("keras_objects")
    texts = [vocabulary.decode(ids).numpy(), out.text, old_out.text, words.words.flat_values]
    numbers = [ids, model.counts, model.score(TEXTS)]
    after = [old_out.score, alignment.log_prob, tuning.word_error_rate]
    after += [loss(VOCABULARY.encode(TEXTS), mask(logits, [40, 39]))]
    return plain_values(texts, numbers, [out.score, out.word_end.flat_values], after)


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
    strings = {name: arrays[name].astype(bytes) for name in ("hotwords", "patterns")}
    np.savez(folder / "stream.npz", **arrays | strings)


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
    numbers, searched = [logs[name] for name in sorted(logs)], [read["score"], read["length"]]
    return plain_values([sorted(logs), read["text"]], numbers, searched, [layers.losses])


def language_models():
    """One for each kind of table: of format 1, with each unit, and with KenLM's hashes."""
    return {
        "arpa": ctc.LanguageModel.from_file(ARPA),
        "word": ctc.LanguageModel.from_text(TEXTS, 2),
        "character": ctc.LanguageModel.from_text(TEXTS, 3, unit="character"),
        "token": ctc.LanguageModel.from_text(TEXTS, 3, unit="token", vocabulary=VOCABULARY),
        "kenlm": ctc.LanguageModel.from_file(KENLM / "probing.bin"),
    }


def write_model_files(folder):
    models = language_models()
    (folder / "language_models").mkdir()
    for name, model in models.items():
        model.save(folder / "language_models" / f"{name}.ctclm")
    dump(models, folder / "language_models.pickle")
    module = tf.Module()
    module.model = models["character"]
    module.score = tf.function(module.model.score, input_signature=[tf.TensorSpec([2], tf.string)])
    tf.saved_model.save(module, folder / "saved_language_model")


def read_model_files(folder):
    pickled = load(folder / "language_models.pickle")
    files = (ctc.LanguageModel.from_file(folder / f"language_models/{x}.ctclm") for x in pickled)
    models = [*pickled.values(), *files]
    numbers = [x for model in models for x in (model.counts, model.score(TEXTS))]
    module = tf.saved_model.load(folder / "saved_language_model")
    numbers.append(module.score(TEXTS))
    units = [ctc.Decoder(VOCABULARY, language_model=x).lm_unit for x in list(pickled.values())[:4]]
    # Release 0.2.0 called characters tokens.
    return plain_values([[unit.replace("character", "token") for unit in units]], numbers)


def write_vocabularies(folder):
    options = {"add_blank": True, "unknown_token": "<unk>"}
    scores = [-float(i) for i in range(len(PIECES))]
    vocabularies = [
        ctc.Vocabulary(["<unk>", "|", *"thecasm"], **options),
        ctc.Vocabulary(["<unk>", "the", "a", "c", "m", "s", "##at"], **options),
        ctc.Vocabulary(PIECES, -1, kind="longest", **options),
        *(ctc.Vocabulary(PIECES, kind=x, scores=scores, **options) for x in ("bpe", "unigram")),
    ]
    (folder / "vocabularies.json").write_text(json.dumps([x.get_config() for x in vocabularies]))
    dump(vocabularies, folder / "vocabularies.pickle")
    module, specs = tf.Module(), [tf.TensorSpec([1], tf.string)]
    module.encode = tf.function(lambda x: vocabularies[-1].encode(x).values, input_signature=specs)
    module.decode = tf.function(vocabularies[-1].decode, [tf.TensorSpec([None], tf.int32)])
    tf.saved_model.save(module, folder / "saved_vocabulary")


def read_vocabularies(folder):
    configs = json.loads((folder / "vocabularies.json").read_text())
    vocabularies = [*map(ctc.Vocabulary.from_config, configs)]
    vocabularies += load(folder / "vocabularies.pickle")
    module, text = tf.saved_model.load(folder / "saved_vocabulary"), "the cat sat é"
    ids = [*(x.encode(text) for x in vocabularies), module.encode([text])]
    texts = [x.decode(own).numpy() for x, own in zip([*vocabularies, module], ids, strict=True)]
    return plain_values([[x.kind for x in vocabularies], *texts], ids)


def write_aligner(folder):
    aligner = ctc.Aligner(VOCABULARY)
    tf.saved_model.save(aligner, folder / "saved_aligner")
    out = aligner(sample_logits(), TEXTS)
    dump((aligner, out), folder / "aligner.pickle")


def read_aligner(folder):
    logits, saved = sample_logits(), tf.saved_model.load(folder / "saved_aligner")
    aligner, stored = load(folder / "aligner.pickle")
    outs = stored, aligner(logits, TEXTS), saved(logits, tf.constant(TEXTS))
    served = saved.signatures["serving_default"](
        logits=logits, texts=tf.constant(TEXTS), lengths=tf.constant([40, 40])
    )
    numbers = [x.flat_values for out in outs for x in (out.word_start, out.word_confidence)]
    texts = [*(out.words.flat_values for out in outs), ctc.to_subtitles(stored, 10)]
    return plain_values(texts, [*numbers, served["word_end"]])


def guided_options():
    """The searches that `search_options` does not reach."""
    words = {word for text in TEXTS for word in text.split()}
    pronunciations = {word[::-1]: [list(word)] for word in sorted(words)}
    return {
        "plain": {},
        "characters": {"language_model": language_models()["character"], "input_kind": "log_probs"},
        "pronunciations": {"lexicon": pronunciations, "top_paths": 2},
    }


def write_guided_decoders(folder):
    decoders = {name: ctc.Decoder(VOCABULARY, **x) for name, x in guided_options().items()}
    dump(decoders, folder / "guided_decoders.pickle")
    logits = keras.Input((None, 12))
    outputs = [ctc.keras.CTCDecoder(VOCABULARY, 16, **x)(logits) for x in guided_options().values()]
    outputs += [ctc.keras.CTCDecoder(x)(logits) for x in (None, VOCABULARY)]
    model = keras.Model(logits, outputs)
    model.save(folder / "guided.keras")
    model.save_weights(folder / "guided.weights.h5")
    keras.Model(logits, outputs[1]).export(folder / "exported_keras", verbose=False)


def read_guided_decoders(folder):
    logits = sample_logits()
    decoders = load(folder / "guided_decoders.pickle")
    outs = [{"text": (x := d(logits)).text, "score": x.score} for d in decoders.values()]
    model = keras.saving.load_model(folder / "guided.keras")
    outs += model(logits)
    model.load_weights(folder / "guided.weights.h5")
    exported = tf.saved_model.load(folder / "exported_keras")
    outs += [*model(logits), exported.serve(logits)]
    return plain_values(
        [x["text"] for x in outs if "text" in x], searched=[x["score"] for x in outs]
    )


def write_committed_streams(folder):
    """Each row has hotwords of its own, and has given up its first words."""
    states = {}
    for name, options in guided_options().items():
        decoder = ctc.Decoder(VOCABULARY, **options)
        state = decoder.start(2, hotwords=tf.ragged.constant([["mat"], ["hat", "ran"]]))
        _, state = decoder.commit(decoder.step(state, sample_logits()[:, : 2 * MID_WORD]))
        states[name] = state
    dump(states, folder / "committed_streams.pickle")
    tf.saved_model.save(ctc.Decoder(VOCABULARY), folder / "saved_plain_decoder")


def read_committed_streams(folder):
    states = load(folder / "committed_streams.pickle")
    saved, rest = tf.saved_model.load(folder / "saved_plain_decoder"), sample_logits()[:, 22:]
    decoders = [(ctc.Decoder(VOCABULARY, **x), states[k]) for k, x in guided_options().items()]
    outs = []
    for decoder, state in [*decoders, (saved, states["plain"])]:
        done, state = decoder.commit(decoder.step(state, rest), True)
        outs += [done, decoder.result(decoder.reset(state, tf.constant([True, False])))]
    served = saved.signatures["serving_default"](logits=rest, lengths=tf.constant([18, 18]))
    texts = [*(out.text for out in outs), served["text"]]
    return plain_values(texts, searched=[out.word_end.flat_values for out in outs])


def write_trainers(folder):
    """Every loss keeps the defaults that it was stored with."""
    features, labels = keras.Input((None, 12)), keras.Input((None,), dtype="int32")
    head = ctc.keras.CTCHead(12, kernel_initializer="identity")
    outputs = [head(features, labels), ctc.keras.CTCLossLayer()(labels, features)]
    keras.Model([features, labels], outputs).save(folder / "trainer.keras")
    objects = ctc.keras.CTCLoss(), ctc.ctc_loss_from_features, ctc.to_subtitles
    dump(objects, folder / "training_objects.pickle")

    def step(features):
        with tf.GradientTape() as tape:
            tape.watch(features)
            loss = ctc.ctc_loss_from_features([[2], [4]], features, tf.eye(12), None, None, None, 0)
        return loss, tape.gradient(loss, features)[0, 0]

    module, specs = tf.Module(), [tf.TensorSpec([2, 40, 12])]
    module.step = tf.function(step, input_signature=specs)
    module.compiled = tf.function(step, input_signature=specs, jit_compile=True)
    tf.saved_model.save(module, folder / "saved_trainer")


def read_trainers(folder):
    (logits, _), labels = training_data()
    model = keras.saving.load_model(folder / "trainer.keras")
    loss, *functions = load(folder / "training_objects.pickle")
    assert functions == [ctc.ctc_loss_from_features, ctc.to_subtitles]
    module = tf.saved_model.load(folder / "saved_trainer")
    numbers = [*module.step(logits), *module.compiled(logits)]
    # The defaults matter for probabilities, and for rows with too few frames.
    for frames in (logits, tf.nn.softmax(logits).numpy(), logits[:, :5]):
        numbers += [model([frames, labels])[0], sorted(model.losses), loss(labels, frames)]
    return plain_values([], numbers)


def patterned_decoder():
    model = language_models()["word"]
    return ctc.Decoder(VOCABULARY, language_model=model, pattern=PATTERN, calibration=CALIBRATION)


ROW_PATTERNS = ["the cat .*", "a (cat|car) ran.*"]


def write_patterned_decoders(folder):
    """Release 0.3.0 has the patterns among the hotwords, in graphs and in a stream's state."""
    decoder, logits = patterned_decoder(), sample_logits()
    tf.saved_model.save(decoder, folder / "saved_patterned_decoder")
    state = decoder.start(2, row_patterns=ROW_PATTERNS, hotwords=[["mat"], ["hat", "ran"]])
    state = decoder.step(state, logits[:, :MID_WORD])
    dump((decoder, state, decoder(logits)), folder / "patterned.pickle")

    module = tf.Module()
    module.tables = decoder.variables
    module.read = tf.function(
        lambda logits, patterns, words: decoder(logits, row_patterns=patterns, hotwords=words).text,
        input_signature=[tf.TensorSpec([2, None, 12]), *2 * [tf.TensorSpec([None], tf.string)]],
    )
    tf.saved_model.save(module, folder / "saved_row_patterns")

    options = {"pattern": TEXTS, "calibration": CALIBRATION, "return_confidence": True}
    layer = ctc.keras.CTCDecoder(VOCABULARY, 16, **options)
    inputs = [keras.Input((None, 12)), keras.Input((), dtype="string")]
    outputs = [layer(inputs[0]), layer(inputs[0], row_patterns=inputs[1])]
    keras.Model(inputs, outputs).save(folder / "patterned.keras")


def read_patterned_decoders(folder):
    logits, patterns = tf.constant(sample_logits()), tf.constant(ROW_PATTERNS)
    decoder, state, stored = load(folder / "patterned.pickle")
    saved = tf.saved_model.load(folder / "saved_patterned_decoder")
    # A SavedModel keeps its methods, and in release 0.3.0 these took each row's as `pattern`.
    by_row = "row_patterns" if "patterns" in state else "pattern"
    outs = [stored, decoder(logits), saved(logits), saved(logits, **{by_row: patterns})]
    outs += [x.result(x.step(state, logits[:, MID_WORD:])) for x in (decoder, saved)]
    module = tf.saved_model.load(folder / "saved_row_patterns")
    read = keras.saving.load_model(folder / "patterned.keras")([logits, patterns])
    texts = [*(x.text for x in outs), *(x["text"] for x in read)]
    texts.append(module.read(logits, patterns, tf.constant(["mat"])))
    numbers = [x for out in outs for x in (out.score, out.confidence)]
    # The pickled result keeps the numbers of the release that made it.
    searched = [*numbers[2:], *(x["confidence"] for x in read)]
    return plain_values(texts, numbers[:2], searched=searched)


def write_vocabularies_with_steps(folder):
    vocabularies = format_3_vocabularies(ctc)
    dump(vocabularies, folder / "vocabularies_with_steps.pickle")
    module = tf.Module()
    module.round_trip = tf.function(
        lambda x: [(ids.values, v.decode(ids)) for v in vocabularies for ids in [v.encode(x)]],
        input_signature=[tf.TensorSpec([1], tf.string)],
    )
    tf.saved_model.save(module, folder / "saved_vocabularies_with_steps")


def read_vocabularies_with_steps(folder):
    module, text = tf.saved_model.load(folder / "saved_vocabularies_with_steps"), "the cat sat é"
    ids, texts = zip(*module.round_trip([text]), strict=True)
    pickled = [x.encode(text) for x in load(folder / "vocabularies_with_steps.pickle")]
    return plain_values(texts, [*ids, *pickled])


def write_keras_pickles(folder):
    """A pickle holds a layer as a `.keras` file, which it opens with a function of its class."""
    objects = [ctc.keras.CTCDecoder(VOCABULARY, **search_options()), ctc.keras.CTCLossLayer()]
    objects[0](sample_logits())
    objects += [ctc.keras.CharacterErrorRate(VOCABULARY), ctc.keras.WordErrorRate(VOCABULARY)]
    functions = ctc.ctc_beam_search_decoder, ctc.ctc_posteriors, ctc.aligned_words
    dump((objects, functions, ctc.compat.v1.ctc_loss, ctc.keras.CTCHead), folder / "keras.pickle")


def read_keras_pickles(folder):
    (decoder, layer, *metrics), functions, *others = load(folder / "keras.pickle")
    assert functions == (ctc.ctc_beam_search_decoder, ctc.ctc_posteriors, ctc.aligned_words)
    assert others == [ctc.compat.v1.ctc_loss, ctc.keras.CTCHead]
    (logits, _), labels = training_data()
    layer(labels, logits)
    rates = [metric(labels, logits) for metric in metrics]
    return plain_values([decoder(logits)["text"]], [layer.losses, *rates])


FORMS = {
    "models": Form(write_models, read_models),
    "saved_decoder": Form(write_saved_decoder, read_saved_decoder),
    "pickles": Form(write_pickles, read_pickles),
    "checkpoint": Form(write_checkpoint, read_checkpoint),
    "stream": Form(write_stream, read_stream),
    "compiled_model": Form(write_compiled_model, read_compiled_model),
    "model_files": Form(write_model_files, read_model_files),
    "vocabularies": Form(write_vocabularies, read_vocabularies),
    "aligner": Form(write_aligner, read_aligner),
    "guided_decoders": Form(write_guided_decoders, read_guided_decoders),
    "committed_streams": Form(write_committed_streams, read_committed_streams),
    "trainers": Form(write_trainers, read_trainers),
    "patterned_decoders": Form(write_patterned_decoders, read_patterned_decoders),
    "vocabularies_with_steps": Form(write_vocabularies_with_steps, read_vocabularies_with_steps),
    "keras_pickles": Form(write_keras_pickles, read_keras_pickles),
}
