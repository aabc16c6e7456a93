"""Reading ARPA files, and scoring with them."""

import bz2
import gzip
import io
import lzma
import math
import re
import sys

import pytest
from arpa_models import SENTENCES, Ngrams, load, ngrams_of
from numpy.testing import assert_allclose, assert_array_equal

import tf_ctc_ops.numpy as ctc
from tf_ctc_ops._base import files, progress

CLEAN = ngrams_of().text()
TEXTS = [*SENTENCES, "", "mat the dog ran on", "cat cat"]


def random_sentences(rng, count, words="abcdefg"):
    return [" ".join(rng.choice(list(words), rng.integers(0, 14))) for _ in range(count)]


@pytest.mark.parametrize("order", [1, 2, 3, 4, 5, 6, 10])
def test_backoff_scores(tmp_path, rng, order):
    sentences = random_sentences(rng, 200)
    ngrams = ngrams_of(sentences, order)
    texts = sentences + random_sentences(rng, 200, "abcdefgz")
    model = ngrams.load(tmp_path)
    assert (model.order, sum(model.counts)) == (order, len(ngrams.entries))
    assert_allclose(model.score(texts), [ngrams.score(t.split()) for t in texts], atol=2e-5)


def test_a_pruned_model_may_lack_shorter_ngrams(tmp_path, rng):
    sentences = random_sentences(rng, 50)
    entries = ngrams_of(sentences, 4).entries
    ngrams = Ngrams({g: x for g, x in entries.items() if len(g) in (1, 4) or rng.random() < 0.5})
    expected = [ngrams.score(text.split()) for text in sentences]
    assert_allclose(ngrams.load(tmp_path).score(sentences), expected, atol=2e-5)


@pytest.mark.parametrize("order", range(2, 7))
@pytest.mark.needs("kenlm")
def test_scores_match_kenlm(tmp_path, rng, order):
    import kenlm

    sentences = random_sentences(rng, 200)
    path = tmp_path / "model.arpa"
    path.write_text(ngrams_of(sentences, order).text())
    texts = sentences + random_sentences(rng, 200, "abcdefgz")
    other = kenlm.Model(str(path))
    expected = [math.log(10) * other.score(text) for text in texts]
    assert_allclose(ctc.LanguageModel.from_file(path).score(texts), expected, atol=1e-4)


AS_SAVED = {
    "gzip": gzip.compress(CLEAN.encode()),
    "two gzip members": b"".join(gzip.compress(x.encode()) for x in (CLEAN[:99], CLEAN[99:])),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "BOM": "\ufeff" + CLEAN,
    "UTF-16": CLEAN.encode("utf-16"),
    "spaces": CLEAN.replace("\t", "  ").replace("\n", " \n").replace("=", " = "),
    "preamble": "Made by a tool, with \\data\\ below\nngram 1=3\n\n" + CLEAN,
    "no zero backoffs": CLEAN.replace("\t0\n", "\n"),
    "-inf": CLEAN.replace("-99", "-inf"),
    "exponents": re.sub(r"-\d\.\d+", lambda m: f"{float(m[0]):E}", CLEAN),
    "no last newline": CLEAN.rstrip(),
    "no blank lines": CLEAN.replace("\n\n", "\n"),
    "text after the end": CLEAN + "done\n",
    "upper-case marks": re.sub("<.*?>", lambda m: m[0].upper(), CLEAN),
}


@pytest.mark.parametrize("name", AS_SAVED)
def test_files_as_people_save_them(tmp_path, name, monkeypatch):
    expected = load(tmp_path, CLEAN).score(TEXTS)
    monkeypatch.setattr(files, "CHUNK_BYTES", 17)
    assert_array_equal(load(tmp_path, AS_SAVED[name]).score(TEXTS), expected)


def test_missing_marks(tmp_path):
    entries = ngrams_of().entries
    rarest = min(x[0] for g, x in entries.items() if len(g) == 1 and g[0][0] != "<")
    without = Ngrams({g: x for g, x in entries.items() if "<unk>" not in g})
    reference = Ngrams({**entries, ("<unk>",): (rarest, 0)})
    expected = [reference.score(text.split()) for text in TEXTS]
    assert_allclose(without.load(tmp_path).score(TEXTS), expected, atol=1e-5)

    bare = Ngrams({("a",): (-1, -0.5), ("b",): (-2, -0.25), ("a", "b"): (-0.1, 0)})
    assert_allclose(bare.load(tmp_path).score(["a b", ""]), [-1.1 * math.log(10), 0], atol=1e-6)


def with_line(number, change):
    lines = CLEAN.split("\n")
    lines[number - 1] = change(lines[number - 1])
    return "\n".join(lines)


SECOND_SECTION = CLEAN.split("\n").index("\\2-grams:") + 1
BAD_FILES = [
    (with_line(9, lambda x: "-1,5" + x[x.index("\t") :]), 'line 9: the probability "-1,5"'),
    (with_line(9, lambda x: "nan\tthe"), 'line 9: the probability "nan"'),
    (with_line(9, lambda x: "0.5\tthe"), "line 9: .* is above 0"),
    (with_line(9, lambda x: "-1\tthe\tinf"), 'line 9: the backoff "inf"'),
    (with_line(9, lambda x: "-1"), "line 9: a 1-gram has"),
    (with_line(10, lambda x: "-1\tthe"), 'line 10: the word "the" is listed twice'),
    (with_line(SECOND_SECTION + 1, lambda x: "-1\tthe dog"), '"dog" is not among the 1-grams'),
    (with_line(SECOND_SECTION + 2, lambda x: "-1\t<s> the"), "entry 2 of the 2-grams repeats"),
    (with_line(2, lambda x: "ngram 1=5"), f"line {SECOND_SECTION}: the header counts 5 1-grams"),
    (with_line(2, lambda x: f"ngram 1={10**18}"), f"counts {10**18} 1-grams"),
    (with_line(2, lambda x: "ngram 1=-1"), "line 2: expected"),
    (with_line(4, lambda x: ""), r"\\end\\ comes next"),
    (CLEAN[: CLEAN.index("\\3-grams")] + "\\end\\\n", "3-grams: comes next"),
    (CLEAN[:303], f"line {CLEAN[:303].count(chr(10)) + 1}: the file is truncated"),
    (gzip.compress(CLEAN.encode())[:-60], r"line \d\d: the file is truncated"),
    ("\\data\\\n" + "".join(f"ngram {n}=1\n" for n in range(1, 12)), "line 12: the highest order"),
    ("", "is it an ARPA file"),
    (b"x" * (2 << 20), "is this an ARPA file"),
    (b"mmap lm http://kheafield.com/code format version 5\n\0", "KenLM"),
]


@pytest.mark.parametrize(("content", "message"), BAD_FILES, ids=[x[1] for x in BAD_FILES])
def test_bad_files_name_the_cause(tmp_path, content, message):
    with pytest.raises(ValueError, match=f"model.arpa.*{message}"):
        load(tmp_path, content)


def test_only_long_loads_show_progress(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 1000)
    load(tmp_path, CLEAN)
    assert capsys.readouterr() == ("", "")
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    load(tmp_path, CLEAN, progress=False)
    assert capsys.readouterr() == ("", "")
    load(tmp_path, CLEAN)
    printed = capsys.readouterr()
    assert (printed.out, printed.err.strip()[:7]) == ("", "Reading")


def test_progress_never_replaces_standard_output(tmp_path, monkeypatch):
    class Terminal(io.StringIO):
        def write(self, text):
            seen.append(sys.stdout)
            return super().write(text)

    seen = []
    monkeypatch.setattr(sys, "stderr", Terminal())
    load(tmp_path, CLEAN, progress=True)
    assert set(seen) == {sys.stdout}
