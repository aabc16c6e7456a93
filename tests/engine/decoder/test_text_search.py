"""What Decoder finds, against enumeration, and how it takes its arguments."""

import itertools
import math

import numpy as np
import oracles
import pytest
import score_oracle
from arpa_models import SENTENCES, babble, ngrams_of, spoken
from numpy.testing import assert_allclose

import tf_ctc_ops.numpy as ctc

LETTERS = ctc.Vocabulary(" acehmnorstx", add_blank=True)
EXACT = {"token_threshold": None, "beam_threshold": None}
WEIGHTS = {"lm_weight": 0.7, "word_bonus": 1.5, "unknown_penalty": 2.0}
TINY = ngrams_of(["a ab", "ab ab b", "bab a b", "a"])


def best_text(decoder, logits, **options):
    return decoder(logits, **options)[0].text


def paths_of(out):
    return [out, *out.alternatives]


def text_score(words, ngrams, scorer, lexicon, hotwords):
    """The documented sum, without the acoustic score."""
    score = WEIGHTS["word_bonus"] * len(words)
    for (phrase, boost), i in itertools.product(hotwords.items(), range(len(words))):
        score += boost * (words[i : i + len(phrase.split())] == phrase.split())
    if ngrams is None:
        return score
    hot = {word for phrase, boost in hotwords.items() if boost > 0 for word in phrase.split()}
    score -= WEIGHTS["unknown_penalty"] * sum(not ngrams.knows(x) and x not in hot for x in words)
    return score + WEIGHTS["lm_weight"] * scorer(words, lexicon or hot)


@pytest.mark.parametrize(
    "tokens", ["ab ", ["▁a", "b", "▁bab"], ["a", "##b", "b"], ["a@@", "a", "b"]], ids=str
)
@pytest.mark.parametrize(
    ("ngrams", "lexicon", "hotwords"),
    [
        (None, None, {}),
        (TINY, None, {}),
        (TINY, ["a", "abb", "bab"], {}),
        (None, None, {"ab": 3.0, "a ab": 2.0, "ab a": 1.0, "a": -1.0}),
        (TINY, None, {"abb": 4.0, "abb a": 2.0, "a babb": 5.0}),
    ],
    ids=["plain", "model", "lexicon", "hotwords", "unknown hotwords"],
)
def test_against_enumeration(tmp_path, rng, tokens, ngrams, lexicon, hotwords):
    vocabulary = ctc.Vocabulary(tokens, add_blank=True)
    decoder = ctc.Decoder(
        vocabulary,
        beam_width=2000,
        top_paths=2000,
        language_model=ngrams and ngrams.load(tmp_path),
        lexicon=lexicon,
        hotwords=hotwords,
        **WEIGHTS,
        **EXACT,
    )
    logits = 2 * rng.standard_normal((1, 6, 4))
    log_probs = oracles.log_softmax(logits[0])
    acoustic = oracles.enumerate_labelings(log_probs, 0)
    best_paths = {
        oracles.collapse(p, 0): p for p, _ in sorted(oracles.paths(log_probs), key=lambda x: x[1])
    }
    is_of_subwords = any(len(x.strip(b" ")) > 1 for x in vocabulary._spellings())
    scorer = ngrams and score_oracle.word_scorer(ngrams, 0.5 if is_of_subwords else 1)
    sums = {}
    for labels, text in zip(acoustic, vocabulary.decode(list(acoustic)), strict=True):
        if lexicon is None or set(text.split()) <= set(lexicon):
            sums[text] = np.logaddexp(sums.get(text, -math.inf), acoustic[labels])
    expected = {
        text: total + text_score(text.split(), ngrams, scorer, lexicon, hotwords)
        for text, total in sums.items()
    }

    paths = paths_of(decoder(logits[0]))
    assert [x.text for x in paths] == sorted(expected, key=expected.get, reverse=True)
    for out in paths:
        text, labels = out.text, tuple(x.id for x in out.tokens)
        lm_score = ngrams.score(text.split()) if ngrams else 0
        found = [out.score, out.acoustic_score, out.lm_score]
        assert_allclose(found, [expected[text], sums[text], lm_score], atol=3e-5)
        assert (vocabulary.decode(labels), [x.text for x in out.words]) == (text, text.split())
        runs = [
            (c, list(ts)) for c, ts in itertools.groupby(range(6), best_paths[labels].__getitem__)
        ]
        spans = [(ts[0], ts[-1] + 1, np.exp(log_probs[ts, c]).mean()) for c, ts in runs if c]
        times = [(x.start, x.end, x.confidence) for x in out.tokens]
        assert_allclose(np.ravel(times), np.ravel(spans), atol=1e-6)


def test_a_model_of_characters_against_enumeration(tmp_path, rng):
    sentences = ["a b a", "a <space> b b <space> b", "a <space> a a b"]
    ngrams = ngrams_of(sentences)
    vocabulary = ctc.Vocabulary("ab ", add_blank=True)
    options = {"language_model": ngrams.load(tmp_path), "lm_unit": "character", **WEIGHTS, **EXACT}
    decoder = ctc.Decoder(vocabulary, beam_width=2000, top_paths=2000, **options)
    logits = 2 * rng.standard_normal((1, 6, 4))
    acoustic = oracles.enumerate_labelings(oracles.log_softmax(logits[0]), 0)
    expected = {}
    for labels, text in zip(acoustic, vocabulary.decode(list(acoustic)), strict=True):
        bias = WEIGHTS["lm_weight"] * score_oracle.character_score(ngrams, text)
        score = acoustic[labels] + bias + WEIGHTS["word_bonus"] * len(text)
        expected[text] = np.logaddexp(expected.get(text, -math.inf), score)
    paths = paths_of(decoder(logits[0]))
    assert [x.text for x in paths] == sorted(expected, key=expected.get, reverse=True)
    assert_allclose([x.score for x in paths], [expected[x.text] for x in paths], atol=3e-5)


@pytest.mark.parametrize(
    "tokens",
    [" achtT.,'", ["▁the", "▁c", "▁", "at", "T", "▁x", ".", "▁h"], "ca北京。 "],
    ids=["print", "subwords", "two scripts"],
)
@pytest.mark.parametrize("unit", ["word", "character"])
@pytest.mark.filterwarnings("ignore:The vocabulary can spell")
def test_bounds_on_the_gain_prune_nothing_that_would_be_kept(rng, tokens, unit):
    corpus = ["The cat , that hat.", "a cat's hat", "北京 。 a ca 北 京", "that cat, that"]
    corpus = [x for x in corpus if "北" not in x] if "北" not in tokens else [corpus[2]]
    vocabulary = ctc.Vocabulary(tokens, add_blank=True)
    logits = 3 * rng.standard_normal((30, 40, len(vocabulary)))
    model = ctc.LanguageModel.from_text(corpus, unit=unit)
    options = {"language_model": model, "beam_width": 3, **WEIGHTS, **EXACT}
    # A hotword that never starts to match, but whose boost makes every bound useless.
    wider = ctc.Vocabulary([*tokens, "z"], add_blank=True)
    never = np.concatenate([logits, np.full((30, 40, 1), -np.inf)], -1)
    unbounded = ctc.Decoder(wider, hotwords={"z": 1e4}, **options)(never)
    assert ctc.Decoder(vocabulary, **options)(logits) == unbounded


def test_times_are_not_when_the_prefix_entered_the_beam():
    logits = spoken(
        LETTERS, {"_": 0, "a": -3}, "_", "_", "a", "a", "_", "t", " ", "_", {"a": 0, "e": -1}
    )
    first, second = ctc.Decoder(LETTERS)(logits[0]).words
    assert [(x.start, x.end) for x in (first, second)] == [(3, 7), (9, 10)]
    assert first.confidence > 0.9 > second.confidence > 0.5


def test_old_doubts_do_not_fill_the_beam(tmp_path):
    model = ngrams_of(["cat", "hat", "the", "a"], 1).load(tmp_path)
    gap = float(np.diff(model.score(["hat", "cat"]))[0]) / 2
    toss_ups = [{"c": 0, "h": gap}, *"at the_ a_ "] * 8
    decoder = ctc.Decoder(LETTERS, language_model=model, beam_width=4, lm_weight=0.5)
    logits = spoken(LETTERS, *toss_ups, {"c": 0, "t": -3}, "h", "e")
    assert best_text(decoder, logits, unknown_penalty=8).endswith("a the")


@pytest.mark.parametrize("case", [str.lower, str.upper])
def test_the_model_corrects_a_word_in_either_case(tmp_path, case):
    logits = spoken(LETTERS, *"the c", {"o": 0, "a": -2}, *"t sat")
    model = ngrams_of(map(case, SENTENCES)).load(tmp_path)
    decoder = ctc.Decoder(LETTERS, language_model=model)
    assert best_text(decoder, logits) == "the cat sat"
    assert best_text(decoder, logits, lm_weight=0, unknown_penalty=0) == "the cot sat"
    assert best_text(decoder, spoken(LETTERS, *"the rex")) == "the rex"


def test_tokens_of_both_cases_with_a_model_of_one(tmp_path):
    vocabulary, ngrams = ctc.Vocabulary(" Tthe", add_blank=True), ngrams_of(["the"])
    out = ctc.Decoder(vocabulary, language_model=ngrams.load(tmp_path))(spoken(vocabulary, *"The"))
    assert out[0].text == "The"
    assert_allclose(out[0].lm_score, ngrams.score(["the"]), atol=1e-5)


def test_case_folding_beyond_ascii(tmp_path):
    vocabulary = ctc.Vocabulary("дом ы", add_blank=True)
    decoder = ctc.Decoder(vocabulary, language_model=ngrams_of(["ДОМ"]).load(tmp_path))
    logits = spoken(vocabulary, "д", {"ы": 0, "о": -1}, "м")
    assert best_text(decoder, logits) == "дом"
    assert best_text(decoder, logits, hotwords=["ДЫМ"]) == "дым"


@pytest.mark.parametrize(
    ("tokens", "sentences", "cause"),
    [
        (" abc", ["дом"], "other characters"),
        ("acehrst", ["the cat sat"], "no word separator"),
    ],
)
def test_a_useless_model_is_refused(tmp_path, tokens, sentences, cause):
    with pytest.raises(ValueError, match=cause):
        ctc.Decoder(
            ctc.Vocabulary(tokens, add_blank=True),
            language_model=ngrams_of(sentences).load(tmp_path),
        )


@pytest.mark.parametrize(
    ("tokens", "words", "frames", "text"),
    [
        ("北京经", "北 京", ["北", {"经": 0, "京": -1}], "北京"),
        ("abc ", "a | b", ["a", " ", {"c": 0, "b": -1}], "a b"),
        (["▁a", "b", "c"], "▁a b", ["▁a", {"c": 0, "b": -1}], "ab"),
    ],
)
def test_models_of_tokens(tmp_path, tokens, words, frames, text):
    vocabulary, ngrams = ctc.Vocabulary(tokens, add_blank=True), ngrams_of([words])
    out = ctc.Decoder(vocabulary, language_model=ngrams.load(tmp_path))(spoken(vocabulary, *frames))
    assert out[0].text == text
    assert_allclose(out[0].lm_score, ngrams.score(words.split()), atol=1e-5)


def test_a_lexicon_overrules_a_sure_model(tmp_path):
    vocabulary = ctc.Vocabulary("ABZ123", add_blank=True)
    (tmp_path / "plates").write_text("\ufeffab12\r\nBA31\t7\n")
    for lexicon in (["AB12", "BA31"], tmp_path / "plates"):
        decoder = ctc.Decoder(vocabulary, lexicon=lexicon, top_paths=2)
        assert best_text(decoder, spoken(vocabulary, *"AB1Z_", sure=20)) == "AB12"


def test_a_lexicon_search_ends_on_whole_entries_if_it_can():
    decoder = ctc.Decoder(LETTERS, lexicon=["the", "cat"], beam_width=1)
    logits = spoken(LETTERS, *"the ca")
    assert best_text(decoder, logits) == "the"
    assert np.isfinite(decoder(logits)[0].score)
    stream = decoder.stream()
    stream.step(logits)
    assert stream.result(final=False).text == "the ca"
    certain = decoder(spoken(LETTERS, *"the ca", sure=math.inf))
    assert (certain[0].text, certain[0].score) == ("the", -math.inf)


def test_hotwords(tmp_path):
    model = ngrams_of().load(tmp_path)
    decoder = ctc.Decoder(LETTERS, language_model=model)
    # The x is beyond the token threshold.
    logits = spoken(LETTERS, *"the ca", {"t": 0, "x": -7}, *" sat")
    (plain,) = decoder(logits)
    assert plain.text == "the cat sat"
    assert best_text(decoder, logits, hotwords={"CAX": 15}) == "the cax sat"
    assert best_text(decoder, logits, hotwords={"cax sat": 15}) == "the cax sat"
    for failing in ("cax ran", "caxe", "ax", "the cat sat on"):
        assert_allclose(decoder(logits, hotwords={failing: 15})[0].score, plain.score, atol=1e-3)


def test_hotwords_in_a_script_without_spaces():
    vocabulary = ctc.Vocabulary("在北京经吗 ", add_blank=True)
    logits = spoken(vocabulary, "在", "北", {"经": 0, "京": -2}, "吗")
    assert best_text(ctc.Decoder(vocabulary, hotwords=["北京"]), logits) == "在北京吗"


def test_bad_rows_and_empty_input(tmp_path):
    decoder = ctc.Decoder(LETTERS, language_model=ngrams_of().load(tmp_path), top_paths=2)
    logits = np.repeat(spoken(LETTERS, *"cat_"), 3, 0)
    logits[:2, 3, 0] = np.nan
    out = decoder(logits, [4, 3, 0])
    assert [x.text for x in out] == ["cat", "cat", ""]
    assert [math.isnan(x.score) for x in out] == [True, False, False]
    assert (out[2].acoustic_score, out[2].alternatives) == (0, [])
    assert decoder(logits[:0]) == []
    assert [x.text for x in decoder(logits[:, :0])] == [""] * 3


@pytest.mark.parametrize("kind", ["log_probs", "probs"])
def test_input_kinds(rng, kind):
    logits = babble(rng, LETTERS, 2, 30)
    log_probs = np.float32(oracles.log_softmax(logits))
    outs = ctc.Decoder(LETTERS, input_kind=kind)(
        np.exp(log_probs) if kind == "probs" else log_probs
    )
    for found, expected in zip(outs, ctc.Decoder(LETTERS)(logits), strict=True):
        assert_allclose(found.score, expected.score, atol=1e-4)
        assert_allclose(
            *([x.confidence for x in out.words] for out in (found, expected)), atol=1e-5
        )


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"language_model": "lm.arpa"}, TypeError, "from_file"),
        ({"lm_weight": math.nan}, ValueError, "lm_weight is nan"),
        ({"hotwords": "cat"}, TypeError, "list or a dict"),
        ({"hotwords": {"cat": math.inf}}, ValueError, "boost of 'cat'"),
        ({"lexicon": []}, ValueError, "no words"),
        ({"lexicon": ["dog"]}, ValueError, "spell no word"),
        ({"top_paths": 17}, ValueError, "more paths"),
        ({"token_threshold": -5}, ValueError, "at least 0"),
    ],
)
def test_bad_options(options, error, message):
    with pytest.raises(error, match=message):
        ctc.Decoder(LETTERS, **options)


def test_a_word_of_the_lexicon_that_no_token_spells_is_named():
    with pytest.warns(UserWarning, match="dog"):
        ctc.Decoder(LETTERS, lexicon=["cat", "dog"])


def test_tuning(tmp_path, capsys):
    model = ngrams_of().load(tmp_path)
    decoder = ctc.Decoder(LETTERS, language_model=model, lm_weight=0, unknown_penalty=0)
    rows = [spoken(LETTERS, *"a c", {"o": 0, "a": -2}, "t")[0], spoken(LETTERS, *"the rex")[0]]
    tuning = decoder.tune(rows, ["A CAT", "the ram"])
    assert tuning.word_error_rate == 1 / 4
    assert best_text(decoder, rows[0][None]) == "a cot"
    assert best_text(decoder, rows[0][None], **tuning.weights) == "a cat"
    assert tuning.character_error_rate == 2 / 12
    assert "Tuning" in capsys.readouterr().err
    with pytest.raises(ValueError, match="2 rows of logits, but 1 transcripts"):
        decoder.tune(rows, ["a"])


def test_tuning_goes_past_its_grid_and_ignores_what_no_token_spells(tmp_path):
    decoder = ctc.Decoder(LETTERS, language_model=ngrams_of().load(tmp_path), **EXACT)
    rows = [spoken(LETTERS, *"a c", {"o": 0, "a": -gap}, "t", sure=200)[0] for gap in range(1, 30)]
    fixed = {"word_bonuses": [0], "unknown_penalties": [0], "progress": False, "metric": "cer"}
    with pytest.warns(UserWarning, match="No token spells"):
        tuning = decoder.tune(rows, ["A cat."] * len(rows), **fixed)
    assert tuning.weights["lm_weight"] > 1 and tuning.character_error_rate == 0


def test_more_paths_leave_the_first_alone(tmp_path, rng):
    model, logits = ngrams_of().load(tmp_path), babble(rng, LETTERS, 20, 150)
    one, many = (ctc.Decoder(LETTERS, language_model=model, top_paths=n)(logits) for n in (1, 16))
    assert [x.text for x in many] == [x.text for x in one]
    for paths in map(paths_of, many):
        assert len({x.text for x in paths}) == 16
        assert np.all(np.diff([x.score for x in paths]) <= 0)


@pytest.mark.parametrize("order", [1, 2, 4])
def test_further_paths_have_their_own_lm_scores(tmp_path, order):
    """They were pruned in favour of a text whose future had to be the same as theirs."""
    ngrams = ngrams_of(order=order)
    decoder = ctc.Decoder(LETTERS, language_model=ngrams.load(tmp_path), top_paths=16)
    choices = [{"c": 0, "h": -1, "m": -2}, "a", {"t": 0, "r": -0.5}]
    frames = [*"the ", *choices, *" sat on a ", *choices, *" ran the ", *choices, *" sat on a"]
    paths = paths_of(decoder(spoken(LETTERS, *frames)[0]))
    assert len({x.text for x in paths}) == 16
    expected = [ngrams.score(x.text.split()) for x in paths]
    assert_allclose([x.lm_score for x in paths], expected, atol=1e-4)


@pytest.mark.parametrize(("rival", "others"), [(-4.999, ["e"]), (-5.001, [])])
def test_the_token_threshold_in_a_nearly_sure_frame(rival, others):
    logits = spoken(LETTERS, {"a": 0, "e": rival}, sure=40)
    out = ctc.Decoder(LETTERS, top_paths=2)(logits[0])
    assert [x.text for x in out.alternatives] == others
