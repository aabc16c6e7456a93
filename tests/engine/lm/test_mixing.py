"""`LanguageModel.mix` interpolates models into one."""

import math

import numpy as np
import pytest
from helpers import ROOT

import tf_ctc_ops.numpy as ctc

PROSE = ["the cat sat on the mat", "the dog sat", "a cat ran home", "the cat ran"] * 2
FORMS = ["total due 12", "total paid 12", "the total"]
mix = ctc.LanguageModel.mix


def model_of(corpus, order=3, **options):
    return ctc.LanguageModel.from_text(corpus, order, **options)


def entries_of(model, path):
    """The probability and the backoff of each n-gram."""
    model.to_arpa(path)
    rows = [x.split("\t") for x in path.read_text().splitlines() if "\t" in x]
    return {tuple(x[1].split()): (10 ** float(x[0]), 10 ** float([*x, 0][2])) for x in rows}


def probability(entries, words):
    if words in entries or len(words) == 1:
        return entries.get(words, (0, 1))[0]
    return entries.get(words[:-1], (0, 1))[1] * probability(entries, words[1:])


def test_listed_ngrams_are_interpolated_and_each_context_sums_to_one(tmp_path):
    models = model_of(PROSE), model_of(FORMS, 2)
    *parts, mixed = (entries_of(x, tmp_path / "x") for x in (*models, mix(models, [3, 1])))
    assert mixed.keys() == parts[0].keys() | parts[1].keys()
    for words in mixed.keys() - {("<s>",)}:
        expected = sum(
            weight
            * probability(part, (*(x if (x,) in part else "<unk>" for x in words[:-1]), words[-1]))
            for weight, part in zip((0.75, 0.25), parts, strict=True)
        )
        assert mixed[words][0] == pytest.approx(expected, rel=1e-4)
    words = [x[0] for x in mixed if len(x) == 1 and x != ("<s>",)]
    for context in [(), *(x for x in mixed if len(x) < 3 and x[-1] != "</s>")]:
        assert sum(probability(mixed, (*context, x)) for x in words) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("unit", ["word", "character"])
def test_one_model_stays_as_it_is_and_a_mixture_can_be_saved(tmp_path, unit):
    model = model_of(PROSE, unit=unit)
    np.testing.assert_allclose(
        mix([model, model_of(FORMS)], [1, 0]).score(PROSE), model.score(PROSE), atol=1e-4
    )
    mixed = mix([model, model_of(FORMS, unit=unit)])
    mixed.save(tmp_path / "mixed")
    loaded = ctc.LanguageModel.from_file(tmp_path / "mixed")
    assert loaded.score("total due") == mixed.score("total due") > model.score("total due")
    vocabulary = ctc.Vocabulary(sorted(set("".join(PROSE + FORMS))), add_blank=True)
    assert ctc.Decoder(vocabulary, language_model=loaded).lm_unit == unit


def test_weights_are_fitted_to_a_text(tmp_path):
    models, text = [model_of(PROSE), model_of(FORMS)], ["total due 12", "the total", "the dog"]
    (tmp_path / "text").write_text("\r\n".join(text))
    fitted = mix(models, text=tmp_path / "text").score(text).sum()
    assert fitted == mix(models, text=text).score(text).sum()
    assert fitted > max(mix(models, [x, 1 - x]).score(text).sum() for x in (0.02, 0.5, 0.9))


def test_a_speech_model_in_capitals_is_folded_to_meet_other_text():
    own = model_of(["Total due 12"])
    upper, lower = (mix([model_of(map(case, PROSE)), own]) for case in (str.upper, str.lower))
    assert upper.counts == lower.counts
    assert upper.score("the cat Total") == pytest.approx(lower.score("the cat Total"))


def test_what_cannot_be_mixed_is_refused():
    words, folder = model_of(PROSE), ROOT / "tests" / "support" / "kenlm_files"
    probing, trie = (ctc.LanguageModel.from_file(folder / f"{x}.bin") for x in ("probing", "trie"))
    assert mix([words, trie]).order == trie.order
    tokens = [
        model_of(["a tale"], unit="token", vocabulary=ctc.Vocabulary(x, add_blank=True))
        for x in (" aelt", " tlea")
    ]
    for cause, arguments, options in [
        ("model 1 cannot be mixed: a KenLM probing binary", [[words, probing]], {}),
        ("different units", [[words, model_of(PROSE, unit="character")]], {}),
        ("different vocabularies", [tokens], {}),
        ("no models", [[]], {}),
        ("2 numbers from 0", [[words, words], [1]], {}),
        ("2 numbers from 0", [[words, words], [1, math.nan]], {}),
        ("either weights", [[words], [1]], {"text": PROSE}),
        ("no word of any", [[words]], {"text": ["xyzzy"]}),
        ("no word of any", [[words]], {"text": []}),
    ]:
        with pytest.raises(ValueError, match=cause):
            mix(*arguments, **options)
