"""The stored forms that need no TensorFlow: how to write each, and what it gives when read.

stored_forms.py has those of the TensorFlow side.
"""

import io
import json
import pickle
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

import tf_ctc_ops.numpy as ctc

ARPA = Path(__file__).with_name("tiny.arpa")
KENLM = Path(__file__).with_name("kenlm_files")
VOCABULARY = ctc.Vocabulary(" acehmnorst", add_blank=True)
TEXTS = ["the cat sat on a mat", "a car ran on the hat"]
MID_WORD = 11  # By this frame the rows have read "the ca" and "a car ".
CALIBRATION = [0.5, -0.4, -0.6, 0, 0.1, 0.9]
PATTERN = r"(the|a) ca[rt]( \w+)+"


class Form(NamedTuple):
    write: Callable
    read: Callable
    needs: tuple[str, ...] = ()  # The modules that the `test` extra does not install.


def sample_logits():
    """The same on every version of NumPy."""
    noise = np.sin(np.arange(2 * 40 * 12) ** 2 % 997).reshape(2, 40, 12)
    texts = np.array(VOCABULARY.encode(TEXTS))
    path = np.stack([texts, 0 * texts], -1).reshape(2, 40)
    return (3 * noise + 5 * np.eye(12)[path]).astype(np.float32)


def plain_values(texts, numbers=(), searched=(), after=()):
    """What a form gave, from lists of arrays.

    The numbers in `searched` come from a text search that ran just now, so a later release's score
    may change them. Those before and after them must never change.
    """

    def as_text(value):
        return value.decode() if isinstance(value, bytes) else str(value)

    parts = [
        [round(float(x), 4) for array in arrays for x in np.ravel(array)]
        for arrays in (numbers, searched, after)
    ]
    return {
        "texts": [as_text(text) for array in texts for text in np.ravel(array)],
        "numbers": [x for part in parts for x in part],
        "counts": list(map(len, parts)),
    }


def dump(value, path):
    path.write_bytes(pickle.dumps(value))


def load(path):
    return pickle.loads(path.read_bytes())


def values_of(transcripts):
    numbers = [[x.score, x.lm_score, x.confidence, *(w.end for w in x.words)] for x in transcripts]
    return plain_values([[x.text for x in transcripts]], searched=numbers)


def searches():
    """Between them, these use every section of a decoder's file and every format of tables."""
    words = sorted({word for text in TEXTS for word in text.split()})
    with tempfile.TemporaryDirectory() as folder:
        lexicon = Path(folder, "lexiconp.txt")
        lexicon.write_text("".join(f"{x[::-1]} 0.5 {' '.join(x)}\n" for x in words))
        pronouncing = ctc.Decoder(VOCABULARY, lexicon=lexicon, top_paths=2)
    return {
        "plain": ctc.Decoder(VOCABULARY),
        "words": ctc.Decoder(
            VOCABULARY,
            language_model=ctc.LanguageModel.from_file(ARPA),
            lexicon=[*words, "hats"],
            hotwords={"the hat": 2},
            lm_weight=0.7,
            calibration=CALIBRATION,
            top_paths=2,
        ),
        "characters": ctc.Decoder(
            VOCABULARY,
            language_model=ctc.LanguageModel.from_text(TEXTS, 3, unit="character"),
            pattern=PATTERN,
        ),
        "tokens": ctc.Decoder(
            VOCABULARY,
            language_model=ctc.LanguageModel.from_text(TEXTS, unit="token", vocabulary=VOCABULARY),
            pattern=[*TEXTS, "a cat"],
        ),
        "kenlm": ctc.Decoder(
            VOCABULARY, language_model=ctc.LanguageModel.from_file(KENLM / "probing.bin")
        ),
        "pronunciations": pronouncing,
    }


def write_decoder_files(folder):
    (folder / "decoders").mkdir()
    for name, decoder in searches().items():
        decoder.save(folder / "decoders" / f"{name}.ctc")


def read_decoder_files(folder):
    decoders = map(ctc.Decoder.load, sorted((folder / "decoders").iterdir()))
    return values_of([out for decoder in decoders for out in decoder(sample_logits())])


def write_plain_decoders(folder):
    dump(searches(), folder / "plain_decoders.pickle")


def read_plain_decoders(folder):
    decoders = load(folder / "plain_decoders.pickle").values()
    return values_of([out for decoder in decoders for out in decoder(sample_logits())])


def write_plain_streams(folder):
    """Each stream is in the middle of a word, has its own settings, and has given up a word."""
    streams = {}
    for name, decoder in searches().items():
        pattern = {"pattern": PATTERN} if name == "plain" else {}
        streams[name] = decoder.stream(hotwords=["mat"], word_bonus=0.3, **pattern)
        streams[name].step(sample_logits()[0, : 2 * MID_WORD - 2])
        streams[name].commit()
    dump(streams, folder / "plain_streams.pickle")


def read_plain_streams(folder):
    outs = []
    for stream in load(folder / "plain_streams.pickle").values():
        outs.append(stream.result(final=False))
        stream.step(sample_logits()[0, 2 * MID_WORD - 2 :])
        outs.append(stream.result())
    return values_of(outs)


def write_plain_objects(folder):
    logits, decoder, aligner = sample_logits(), searches()["words"], ctc.Aligner(VOCABULARY)
    objects = {
        "vocabulary": VOCABULARY,
        "model": ctc.LanguageModel.from_text(TEXTS, 2),
        "aligner": aligner,
        "transcripts": decoder(logits),
        "aligned": aligner(logits, TEXTS),
        "tuning": decoder.tune(logits, TEXTS, progress=False),
        "function": ctc.to_subtitles,
    }
    dump(objects, folder / "plain_objects.pickle")


def read_plain_objects(folder):
    stored = load(folder / "plain_objects.pickle")
    assert stored["function"] is ctc.to_subtitles
    transcripts, tuning = stored["transcripts"], stored["tuning"]
    tokens = [token for out in transcripts for token in out.tokens]
    outs = [*stored["aligned"], *stored["aligner"](sample_logits(), TEXTS)]
    spans = [span for out in outs for span in out.words]
    texts = [[x.text for x in (*transcripts, *transcripts[0].alternatives, *tokens, *spans)]]
    numbers = [stored["vocabulary"].encode(TEXTS), stored["model"].score(TEXTS)]
    numbers += [[x.id for x in tokens], [x[1:3] for x in spans], [x.score for x in transcripts]]
    return plain_values(texts, [*numbers, *tuning.weights.values(), tuning.word_error_rate])


def format_3_vocabularies(side=ctc):
    """These have a convention, or a tokenizer's steps, that format 2 cannot hold."""
    pieces = ["<pad>", "<unk>", "▁", *"thecasé", "▁t", "he", "▁the", "at"]
    tokenizer = {
        "normalizer": {"type": "Sequence", "normalizers": [{"type": "NFC"}, {"type": "Lowercase"}]},
        "pre_tokenizer": {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always"},
        "decoder": {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always"},
        "model": {
            "type": "BPE",
            "unk_token": "<unk>",
            "vocab": {piece: i for i, piece in enumerate(pieces)},
            "merges": ["▁ t", "h e", "▁t he", "a t"],
        },
    }
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "tokenizer.json").write_text(json.dumps(tokenizer))
        with_steps = side.Vocabulary.from_file(Path(folder, "tokenizer.json"))
    return [
        side.Vocabulary(["the", "c@@", "s@@", "at", "é"], add_blank=True, convention="@@"),
        side.Vocabulary(["the</w>", "c", "s", "at</w>", "é</w>"], add_blank=True),
        side.Vocabulary(["the", "Ġ", *"cs", "at", "Ã", "©"], add_blank=True, convention="gpt2"),
        with_steps,
    ]


def write_format_3_vocabularies(folder):
    vocabularies = format_3_vocabularies()
    configs = [x.get_config() for x in vocabularies]
    assert min(x["format_version"] for x in configs) >= 3
    (folder / "format_3_vocabularies.json").write_text(json.dumps(configs))
    dump(vocabularies, folder / "format_3_vocabularies.pickle")


def read_format_3_vocabularies(folder):
    configs = json.loads((folder / "format_3_vocabularies.json").read_text())
    vocabularies = [*map(ctc.Vocabulary.from_config, configs)]
    vocabularies += load(folder / "format_3_vocabularies.pickle")
    ids = [x.encode("the cat sat é") for x in vocabularies] + [vocabularies[-1].encode("THE Cat")]
    texts = [(x.convention, x.decode(own)) for x, own in zip(vocabularies, ids, strict=False)]
    return plain_values(texts, ids)


def _torch_arguments():
    import torch

    log_probs = torch.tensor(sample_logits()).transpose(0, 1).log_softmax(-1).requires_grad_()
    targets = torch.tensor(np.array(VOCABULARY.encode(TEXTS)))
    return log_probs, targets, torch.tensor([40, 40]), torch.tensor([20, 19])


def write_torch_graph(folder):
    """A traced graph names our operator, with the arguments that it had then."""
    import torch

    from tf_ctc_ops.torch import ctc_loss

    class Loss(torch.nn.Module):
        def forward(self, log_probs, targets, input_lengths, target_lengths):
            return ctc_loss(log_probs, targets, input_lengths, target_lengths)

    traced = io.BytesIO(torch.jit.trace(Loss(), _torch_arguments()).save_to_buffer())
    with zipfile.ZipFile(traced) as whole, zipfile.ZipFile(folder / "traced.pt", "w") as kept:
        for name in whole.namelist():
            if not name.endswith(".debug_pkl"):  # These hold the paths of the source files.
                kept.writestr(name, whole.read(name))
    dump(ctc_loss, folder / "torch_function.pickle")


def read_torch_graph(folder):
    import torch

    function, arguments = load(folder / "torch_function.pickle"), _torch_arguments()
    losses = [function(*arguments), torch.jit.load(folder / "traced.pt")(*arguments)]
    (gradient,) = torch.autograd.grad(losses[1], arguments[0])
    return plain_values([], [x.detach().numpy() for x in (*losses, gradient[0, 0])])


def write_jax_function(folder):
    from tf_ctc_ops.jax import ctc_loss

    dump(ctc_loss, folder / "jax_function.pickle")


def read_jax_function(folder):
    labels = np.array(VOCABULARY.encode(TEXTS))
    arguments = sample_logits(), np.zeros((2, 40)), labels, np.zeros(labels.shape)
    return plain_values([], [load(folder / "jax_function.pickle")(*arguments)])


FORMS = {
    "decoder_files": Form(write_decoder_files, read_decoder_files),
    "plain_decoders": Form(write_plain_decoders, read_plain_decoders),
    "plain_streams": Form(write_plain_streams, read_plain_streams),
    "plain_objects": Form(write_plain_objects, read_plain_objects),
    "format_3_vocabularies": Form(write_format_3_vocabularies, read_format_3_vocabularies),
    "torch_graph": Form(write_torch_graph, read_torch_graph, ("torch",)),
    "jax_function": Form(write_jax_function, read_jax_function, ("jax",)),
}
