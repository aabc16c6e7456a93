"""The score helps with text like the model's, and leaves other text alone."""

import itertools
import math
import string
import warnings

import numpy as np
import pytest
import score_oracle
from arpa_models import ngrams_of, spoken

import tf_ctc_ops.numpy as ctc

PRINT = ctc.Vocabulary(string.ascii_letters + string.digits + " .,@*'\u2019", add_blank=True)
PROSE = ["Write to me soon.", "She wrote to him, and he wrote back.", "We met at noon."] * 3
each_unit = pytest.mark.parametrize("unit", ["word", "character"])


def decoder_of(corpus, unit="word", vocabulary=PRINT, **options):
    model = ctc.LanguageModel.from_text(corpus, 3 if unit == "word" else 5, unit=unit)
    return ctc.Decoder(vocabulary, language_model=model, **options)


def read(decoder, *frames, **settings):
    frames = [x for frame in frames for x in (frame, "_")]
    return decoder(spoken(decoder.vocabulary, *frames, sure=40)[0], **settings)


@pytest.mark.parametrize(
    "text", ["the cat sat", "sat the cot", "the qzx jjkwv zzq xqq the cat sat on a mat the cat ran"]
)
def test_the_score_of_words(tmp_path, text):
    ngrams = ngrams_of()
    decoder = ctc.Decoder(PRINT, language_model=ngrams.load(tmp_path), lm_weight=1, word_bonus=0)
    out = read(decoder, *text)
    expected = score_oracle.word_scorer(ngrams)(text.split())
    assert out.score - out.acoustic_score == pytest.approx(expected, abs=1e-4)


def test_the_score_of_characters(tmp_path):
    ngrams = ngrams_of([" ".join(x).replace("_", "<space>") for x in ("the_cat_sat", "a_rat_hums")])
    decoder = ctc.Decoder(PRINT, language_model=ngrams.load(tmp_path), lm_weight=1)
    for text in ("the cat", "tttttttttuuuuuuuuuuuuuuummmmmmmmmm the cat sat"):
        out = read(decoder, *text)
        expected = score_oracle.character_score(ngrams, text)
        assert out.score - out.acoustic_score == pytest.approx(expected, abs=1e-4)


@each_unit
def test_codes_and_addresses_keep_their_acoustic_reading(unit):
    decoder, close = decoder_of(PROSE, unit), -0.2
    assert read(decoder, *"She wr", {"0": 0, "o": close}, *"te").text == "She wrote"
    assert read(decoder, *"GB9", {"0": 0, "o": close}, *"71XQ42").text == "GB9071XQ42"
    assert read(decoder, *"zd", {".": 0, "_": close}, *"xq@kpz.org").text == "zd.xq@kpz.org"
    assert read(decoder, *"4927", {" ": 0, "_": close}, *"1985").text == "4927 1985"


@each_unit
def test_the_model_helps_again_after_a_foreign_passage(unit):
    text = "GB9071XQ42 7781 She wrote to him, and he wrote back. We met at n"
    assert read(decoder_of(PROSE, unit), *text, {"0": 0, "o": -1}, *"on.").text == text + "oon."


@each_unit
def test_a_mark_that_the_model_lacks_is_not_added(unit):
    assert read(decoder_of(PROSE, unit), {"_": -0.3, "*": 0}, *"We met").text == "We met"


@each_unit
def test_a_full_stop_inside_a_line_ends_a_sentence(unit):
    clauses = [f"{who} {deed}" for who in ("我们", "老师") for deed in ("回 家", "看 书", "喝 茶")]
    comma = "\uff0c"
    corpus = [f"{x} 。" for x in clauses] * 20
    corpus += [f"{x} {comma} {y} 。" for x, y in itertools.product(clauses, clauses)]
    corpus = [x if unit == "word" else x.replace(" ", "") for x in corpus]
    vocabulary = ctc.Vocabulary(sorted(set("".join(corpus)) - {" "}), add_blank=True)
    frames = *"我们回家", {"。": 0, comma: -1}, *"老师看书。"
    assert read(decoder_of(corpus, unit, vocabulary), *frames).text == "我们回家。老师看书。"


@each_unit
@pytest.mark.parametrize(("in_corpus", "in_tokens"), list(itertools.product("'\u2019", repeat=2)))
def test_both_apostrophes_match(unit, in_corpus, in_tokens):
    vocabulary = ctc.Vocabulary(string.ascii_lowercase + " " + in_tokens, add_blank=True)
    decoder = decoder_of([f"c{in_corpus}est ici", "il dort"] * 3, unit, vocabulary)
    frames = {"s": 0, "c": -1}, in_tokens, *"est ici"
    for guided in (
        decoder,
        ctc.Decoder(vocabulary, hotwords=[f"c{in_corpus}est"]),
        ctc.Decoder(vocabulary, lexicon=[f"c{in_corpus}est", "ici"]),
    ):
        assert read(guided, *frames).text == f"c{in_tokens}est ici"


@pytest.mark.parametrize(
    ("given", "written"),
    [
        *(("Isparta", x) for x in ("ısparta", "Isparta", "ISPARTA")),
        *(("ısparta", x) for x in ("Isparta", "ISPARTA")),
        *(("İspanya", x) for x in ("ispanya", "İSPANYA")),
        ("ispanya", "İspanya"),
    ],
)
def test_turkish_letter_case(given, written):
    lower, upper = "abinprstyı ", "ABİNPRSTYI "
    letters = lower if written.islower() else upper if written.isupper() else lower + upper[:-1]
    vocabulary = ctc.Vocabulary(letters, add_blank=True)
    frames = *written[:2], {"B" if written.isupper() else "b": 0, written[2]: -1}, *written[3:]
    corpus = [given, "İBNİ SIRA" if given.istitle() else "ibni sıra"] * 3
    decoders = [ctc.Decoder(vocabulary, hotwords=[given]), decoder_of(corpus, "word", vocabulary)]
    if not written.istitle():
        decoders.append(ctc.Decoder(vocabulary, lexicon=[given]))
    assert [read(x, *frames).text for x in decoders] == [written] * len(decoders)


def test_rare_letters_of_another_script_draw_no_warning():
    rng = np.random.default_rng(0)
    foreign = ["".join(rng.choice(list(string.ascii_lowercase), 5)) for _ in range(40)]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        decoder_of(
            ["дом и дым"] * 5000 + foreign, "character", ctc.Vocabulary("домиы ", add_blank=True)
        )


def test_words_of_unsegmented_text_draw_advice():
    letters = "我们今天去公园散步看书喝茶"
    with pytest.warns(UserWarning, match='without spaces.*unit="character"'):
        decoder_of([letters, letters[::-1]], "word", ctc.Vocabulary(letters, add_blank=True))


@pytest.mark.parametrize(
    ("phrase", "others", "boost"),
    [
        ("AI", 0, 11 / 4),
        ("Ishmael", 0, 6),
        ("Queequeg", 999, 11 - math.log(1000)),
        ("Ahab", 999, (11 - math.log(1000)) / 2),
    ],
)
def test_the_default_boost_follows_the_list_and_the_phrase(phrase, others, boost):
    hotwords, decoder = [phrase, *map(str, range(others))], ctc.Decoder(PRINT)
    for settings, expected in [({}, boost), ({"hotword_boosts": 7}, 7)]:
        out = read(decoder, *phrase, hotwords=hotwords, **settings)
        assert out.score - out.acoustic_score == pytest.approx(expected, abs=1e-4)


def test_a_lexicon_entry_whose_end_was_not_read_is_still_whole():
    codes = ["".join(x) for x in itertools.product("ab", "cd", "ef", "gh", "ij", "kl")]
    vocabulary = ctc.Vocabulary("abcdefghijkl", add_blank=True)
    doubts = [dict.fromkeys(pair, 0) for pair in ("ab", "cd", "ef", "gh", "ij")]
    assert read(ctc.Decoder(vocabulary, lexicon=codes), *doubts).text in codes


def garbled(rng, text):
    """Every letter has a random runner-up."""
    return [{x: 0, str(rng.choice(list("bfjkpqvx"))): -3} if x != " " else x for x in text]


@each_unit
def test_a_badly_read_line_of_prose_is_no_foreign_passage(rng, unit):
    slots = ["our your their", "small large yellow", "garden kitchen window", "seems looks remains"]
    decoder = decoder_of(map(" ".join, itertools.product(*map(str.split, slots))), unit)
    # A model of characters from so small a corpus is far harder on a wrong letter.
    before, after = ("tlnir yettov", "rernams") if unit == "word" else ("their yellov", "remams")
    frames = *garbled(rng, f"{before} gard"), {"c": 0, "e": -0.5}, *garbled(rng, f"n {after}")
    assert "garden" in read(decoder, *frames).text.split()


@each_unit
def test_a_long_passage_in_another_language_keeps_its_reading(unit):
    text = "zwischen zwei zwetschgenzweigen zwitschern zwanzig schwalben jeden abend"
    frames = *text, *" t", {"a": 0, "o": -0.3}, *"g"
    assert read(decoder_of(PROSE, unit), *frames).text == text + " tag"


@each_unit
@pytest.mark.parametrize("text", ["the driver closed every gate", "THE DRIVER CLOSED EVERY GATE"])
def test_a_line_in_capitals_gets_its_spaces_back(unit, text):
    who = ["The keeper", "My brother", "The driver", "Our teacher", "A stranger"]
    what = ["the door", "this window", "every gate", "some old boats"]
    corpus = [f"{a} {b} {c}." for a in who for b in ("opened", "closed", "found") for c in what]
    frames = [{"_": 0, " ": -3} if x == " " else x for x in text]
    assert read(decoder_of(corpus, unit), *frames).text == text


@pytest.mark.parametrize("unit", ["word", "character", "token"])
def test_prose_has_no_opinion_on_numbers(rng, unit):
    words = ["".join(x) for x in rng.choice(list(string.ascii_lowercase), (300, 5))]
    corpus = [" ".join(rng.choice(words, 10)) + "." for _ in range(500)]
    corpus += [f"{x} in 1999 {y}." for x, y in rng.choice(words, (20, 2))]
    model = ctc.LanguageModel.from_text(
        corpus, 5, unit=unit, vocabulary=PRINT if unit == "token" else None
    )
    decoder = ctc.Decoder(PRINT, language_model=model)
    for before in ("", "in "):
        assert read(decoder, *before, *"19", {".": 0, "_": -1}, *"99").text == before + "19.99"
        assert read(decoder, *before, *"19", {"8": 0, "9": -1}, "9").text == before + "1989"
        assert read(decoder, *before, *"19", {"g": 0, "9": -1}, "9").text == before + "1999"


@each_unit
def test_a_model_of_forms_does_know_its_numbers(unit):
    decoder = decoder_of(["part 4711", "part 8150", "lot 4711"] * 20, unit)
    assert read(decoder, *"part 47", {"7": 0, "1": -1}, "1").text == "part 4711"


def test_a_word_that_the_model_lacks_is_less_sure():
    decoder, plain = decoder_of(PROSE), ctc.Decoder(PRINT)

    def odds(word, **settings):
        labels = [x for c in PRINT.encode(f"She wrote to {word} and he") for x in (c, 0)]
        logits = 9 * np.eye(len(PRINT))[labels]
        with_model, without = (x(logits, **settings).words[3].confidence for x in (decoder, plain))
        return with_model / (1 - with_model) / (without / (1 - without))

    assert odds("him") > 2 > odds("Qxz") > 0.5 > odds("qxz")
    assert odds("qxz", hotwords=["qxz"]) > 2
