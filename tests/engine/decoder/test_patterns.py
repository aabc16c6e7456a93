"""Patterns, against Python's `re` and against enumeration."""

import itertools
import math
import pickle
import re

import numpy as np
import oracles
import pytest
from arpa_models import ngrams_of
from numpy.testing import assert_allclose

import tf_ctc_ops.numpy as ctc

EXACT = {"beam_width": 1200, "top_paths": 1200, "token_threshold": None, "beam_threshold": None}
FIELDS = ctc.Vocabulary("0123456789ABCOIl-./ ", add_blank=True)
DATE = r"\d{4}-\d\d-\d\d"


def printed(text, vocabulary=FIELDS, lead=9.0):
    """Logits with a frame for each character, and a blank around each."""
    classes = [vocabulary.tokens.index(x) for x in text]
    path = [0, *itertools.chain.from_iterable((c, 0) for c in classes)]
    return lead * np.eye(len(vocabulary), dtype=np.float32)[path]


def all_of(out):
    return [x for x in (out, *out.alternatives) if x.score > -math.inf]


def same_as_filtering(vocabulary, logits, pattern, **options):
    """An unpruned search under a pattern gives those of all texts that match, with their scores."""
    decoder = ctc.Decoder(vocabulary, **EXACT, **options)
    expected = {x.text: x.score for x in all_of(decoder(logits)) if re.fullmatch(pattern, x.text)}
    found = {x.text: x.score for x in all_of(decoder(logits, pattern=pattern))}
    assert found == pytest.approx(expected, abs=1e-4)
    return found


@pytest.mark.parametrize(
    "pattern",
    [
        r"a+b?",
        r"(a|b1){2}",
        r"[^a]{1,3}",
        r"\d\D*",
        r"\w+\s\w",
        r"\W|\S\S",
        r".{,2}",
        r"a{2,}",
        r"(?i)A+",
        r"(?i:É)b",
        r"a*?b",
        r"^a$|\Ab\Z",
        r"(?a)\w+",
        r"[a-b1]{3}",
        r"[\u00e0-\u00ff]+",
        r"\x61\142",
        r"(?P<x>a)(?:b|)(?#note)",
        r".*\ba\b.*",
        r".\B.",
        r"(a*)*b",
        r"(|a)+",
        r"[]a]+",
        r"[a\-]+",
        r"[^\W\d]+",
        r"a{,}b",
        r"(?s).é",
        r"a{|b",
        "(?x) a \\  b  # a comment",
        "a b| a|b |a  b",
    ],
)
def test_the_meaning_is_that_of_re(rng, pattern):
    vocabulary = ctc.Vocabulary("ab1é- ", add_blank=True)
    assert same_as_filtering(vocabulary, rng.standard_normal((4, 7)), pattern)


def random_pattern(rng, depth):
    if depth == 0:
        return rng.choice(["a", "b", " ", ".", "[ab]", "[^a]", r"\b", "$", "()"])
    first, second = random_pattern(rng, depth - 1), random_pattern(rng, rng.integers(depth))
    forms = ["{}{}", "{}{}", "(?:{}|{})", "({})*{}", "({})+", "{1}({0})?", "({}){{1,2}}"]
    return rng.choice(forms).format(first, second)


@pytest.mark.parametrize(
    "tokens", ["ab ", ["▁a", "b", "▁bab", "▁"], ["a", "##b", "b"], ["a@@", "a", "bb"]], ids=str
)
def test_random_patterns(rng, tokens):
    """A narrow beam finds a match wherever there is one."""
    vocabulary, matched = ctc.Vocabulary(tokens, add_blank=True), 0
    for _ in range(80):
        pattern = random_pattern(rng, 4)
        logits = 8 * rng.standard_normal((rng.integers(5), len(vocabulary)))
        try:
            narrow = ctc.Decoder(vocabulary, beam_width=1, pattern=pattern)(logits)
        except ValueError as error:
            assert "cannot write any text" in str(error)
            texts = all_of(ctc.Decoder(vocabulary, **EXACT)(logits))
            assert not any(re.fullmatch(pattern, x.text) for x in texts)
            continue
        matches = same_as_filtering(vocabulary, logits, pattern)
        assert narrow.text in matches if matches else (narrow.text, narrow.score) == ("", -math.inf)
        matched += bool(matches)
    assert matched > 25


def test_scores_against_enumeration(rng):
    vocabulary, logits = ctc.Vocabulary("ab", add_blank=True), 2 * rng.standard_normal((7, 3))
    labelings = oracles.enumerate_labelings(oracles.log_softmax(logits), 0)
    texts = {"".join(" ab"[c] for c in labels): score for labels, score in labelings.items()}
    found = all_of(ctc.Decoder(vocabulary, pattern="a{2}b*", **EXACT)(logits))
    expected = {text: score for text, score in texts.items() if re.fullmatch("a{2}b*", text)}
    assert {x.text: x.score for x in found} == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("unit", ["word", "character"])
def test_beside_a_model_a_lexicon_and_hotwords(tmp_path, rng, unit):
    lines = ["a ab", "ab ab b", "bab a b"] if unit == "word" else ["a b a", "a <space> b b"]
    options = {"language_model": ngrams_of(lines).load(tmp_path), "lm_unit": unit}
    vocabulary, logits = ctc.Vocabulary("ab ", add_blank=True), rng.standard_normal((6, 4))
    for guides in {}, {"hotwords": ["ba"]}, {"lexicon": ["a", "ab", "ba", "bb"]}:
        assert same_as_filtering(vocabulary, logits, r"\w+ b?a", **options, **guides)


def test_characters_that_byte_tokens_spell(rng):
    tokens = ["▁a", "<0xC3>", "<0xA9>", "<0xBC>", "é"]
    logits = rng.standard_normal((5, 6))
    found = same_as_filtering(ctc.Vocabulary(tokens, add_blank=True), logits, "a?[à-ï]ü")
    assert set(found) == {"éü", "aéü"}


def test_a_list_stands_for_whole_texts():
    plates = ["AB 12", "CA 34", "1.5"]
    decoder = ctc.Decoder(FIELDS, pattern=plates, top_paths=5)
    assert {x.text for x in all_of(decoder(printed("AB 34")))} <= set(plates)
    assert decoder(printed("CA34")).text == "CA 34"
    assert decoder(printed("1-5")).text == "1.5"
    assert decoder(printed("AA 34", lead=50)).text == "CA 34"
    assert ctc.Decoder(FIELDS)(printed("AB 13"), pattern=plates).text == "AB 12"
    with pytest.warns(UserWarning, match="1 of the pattern's 2 texts can never be read"):
        ctc.Decoder(FIELDS, pattern=["AB", "XY"])


def test_a_long_list():
    texts = [f"{x:07}-A" for x in range(0, 10_000_000, 199)]
    assert ctc.Decoder(FIELDS, pattern=texts)(printed("O000398A")).text == "0000398-A"


@pytest.mark.parametrize("read", ["2024-1-05", "2O24-11-O5", "20241105", "2024-11-05 AB", "A" * 9])
@pytest.mark.parametrize("as_given", [lambda x: x, np.sign], ids=["logits", "probabilities of 0"])
def test_the_result_always_matches(read, as_given):
    out = ctc.Decoder(FIELDS, pattern=DATE)(as_given(printed(read, lead=40)))
    assert re.fullmatch(DATE, out.text)
    assert math.isfinite(out.score)
    assert out.confidence < 0.001


def test_too_few_frames():
    decoder = ctc.Decoder(FIELDS, pattern="11A")
    assert decoder(printed("BB")[:4]).text == "11A"
    for frames in 0, 3:
        out = decoder(printed("11A")[:frames])
        assert (out.text, out.score, out.confidence, out.words) == ("", -math.inf, 0, [])


def test_each_row_may_have_its_own():
    logits = np.maximum(printed("O1"), printed("0l", lead=8))
    decoder = ctc.Decoder(FIELDS, pattern=r"\d+")
    outs = decoder(
        [logits] * 5, row_patterns=["[A-Za-z]+", "", None, re.compile("0L", re.I), ["O1"]]
    )
    assert [x.text for x in outs] == ["Ol", "O1", "01", "0l", "O1"]
    assert [x.text for x in decoder([logits] * 2, pattern={"Ol", "AA"})] == ["Ol", "Ol"]
    with pytest.raises(ValueError, match="patterns for 1 rows, but the batch size is 2"):
        decoder([logits] * 2, row_patterns=["A"])
    with pytest.raises(ValueError, match="either pattern"):
        decoder([logits], pattern="A", row_patterns=["A"])
    with pytest.raises(TypeError, match="a pattern for each row"):
        decoder([logits], row_patterns="A")


def test_a_list_means_the_same_in_every_call():
    rows, allowed = [printed("AB"), printed("12")], ["12", "AB"]
    for outs in (
        ctc.Decoder(FIELDS, pattern=allowed)(rows),
        ctc.Decoder(FIELDS)(rows, pattern=allowed),
        [ctc.Decoder(FIELDS)(row, pattern=allowed) for row in rows],
    ):
        assert [x.text for x in outs] == ["AB", "12"]
    with pytest.warns(UserWarning, match="row_patterns"):
        ctc.Decoder(FIELDS)(rows, pattern=["AB", r"\d+"])


@pytest.mark.parametrize("sureness", [12, 20])
def test_a_long_list_keeps_the_entry_whose_start_was_misread(rng, sureness):
    vocabulary = ctc.Vocabulary(" abcdefghijklmnopqrstuvwxyz", add_blank=True)
    words = ["the", "then", "they", "that", "this", "there", "we", "were", "was", "what"]
    others = ["the " + " ".join(rng.choice(words, 7)) for _ in range(100)]
    right = "but more remarkable than all of it is a ghost dog running ahead of its pack"
    labels = [x for c in vocabulary.encode(right.replace("but", "the", 1)) for x in (c, 0, 0)]
    decoder = ctc.Decoder(vocabulary, pattern=[*others, right])
    logits, stream = sureness * np.eye(len(vocabulary))[labels], decoder.stream()
    for chunk in np.array_split(logits, 9):
        stream.step(chunk)
    assert decoder(logits).text == right and stream.result() == decoder(logits)


def test_the_entries_of_a_list_are_respelled():
    vocabulary = ctc.Vocabulary(" abcdefghijklmnopqrstuvwxyz", add_blank=True)
    decoder = ctc.Decoder(vocabulary, pattern=["Wi-Fi on", " Call  José! ", "BBC"])
    for text in ("wi fi on", "wifi on", "call jose", "bbc"):
        labels = [x for c in vocabulary.encode(text) for x in (c, 0)]
        assert decoder(9 * np.eye(len(vocabulary))[labels]).text == text


def test_a_stream_gives_what_a_call_does(rng):
    logits = printed("12 3O4 5", lead=5) + rng.standard_normal((17, len(FIELDS)))
    decoder, pattern = ctc.Decoder(FIELDS), r"\d\d \d{3} \d"
    stream, words = decoder.stream(pattern=pattern), []
    for frame in logits:
        stream.step(frame[None])
        stream = pickle.loads(pickle.dumps(stream))
        words += stream.commit().words
    expected = decoder(logits, pattern=pattern)
    assert re.fullmatch(pattern, expected.text)
    assert words + stream.result().words == expected.words


def test_a_forced_commit_starts_the_pattern_again():
    stream = ctc.Decoder(FIELDS).stream(pattern=r"\d\d")
    stream.step(printed("1"))
    assert stream.result(final=False).text == "1"
    with pytest.raises(ValueError, match="pattern cannot change once it has read text"):
        stream.step(printed("2"), pattern="A")
    stream.step(printed("2"))
    assert stream.commit(force=True).text == "12"
    stream.step(printed("34"))
    assert stream.commit(force=True).text == "34"
    stream.step(printed("AB"), pattern="[A-C]+")
    assert stream.result().text == "AB"


def test_it_is_saved_with_the_decoder(tmp_path):
    decoder = ctc.Decoder(FIELDS, pattern=DATE)
    decoder.save(tmp_path / "dates.ctc")
    logits = printed("2024-1105")
    for copy in ctc.Decoder.load(tmp_path / "dates.ctc"), pickle.loads(pickle.dumps(decoder)):
        assert copy(logits).text == "2024-11-05"
        assert_allclose(copy(logits).score, decoder(logits).score)


@pytest.mark.parametrize(
    ("name", "members"),
    [
        ("digit", "7"),
        ("xdigit", "7A"),
        ("alpha", "AzéÉ"),
        ("alnum", "7AzéÉ"),
        ("upper", "AÉ"),
        ("lower", "zé"),
        ("punct", "_:"),
    ],
)
def test_a_posix_class_means_what_it_does_in_grep(name, members):
    vocabulary = ctc.Vocabulary("7AzéÉ_:", add_blank=True)
    decoder, logits = ctc.Decoder(vocabulary, **EXACT), printed("7", vocabulary)
    assert {x.text for x in all_of(decoder(logits, pattern=f"[[:{name}:]]"))} == set(members)
    others = {x.text for x in all_of(decoder(logits, pattern=f"[^[:{name}:]]"))}
    assert others == set("7AzéÉ_:") - set(members)


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        (r"(A)\1", "position 3, a back-reference is not supported"),
        ("(?P<x>A)(?P=x)", "a back-reference"),
        ("(?=A)A", "a look-ahead"),
        ("A(?<!B)", "a look-behind"),
        ("(A)?(?(1)B)", "a conditional group"),
        ("(?>A)", "an atomic group"),
        ("A*+", "a possessive repeat"),
        ("[[:numeral:]]", "position 1, this POSIX class"),
        ("(A", "not closed"),
        ("[9-0]", "no range"),
        ("*", "nothing to repeat"),
        (r"\p{L}", r"no escape \\p"),
        ("(" * 999 + ")" * 999, "nested too deeply"),
        ("[AB]*A[AB]{40}", "too large"),
        ("((A{999}){999}){999}", "too large"),
        ("(){4000000000}", "too large"),
        ("A€", "no token spells '€'"),
        ([], "an empty list"),
    ],
    ids=lambda x: str(x)[:30],
)
def test_refusals(pattern, cause):
    with pytest.raises(ValueError, match=cause):
        ctc.Decoder(FIELDS, pattern=pattern)
    with pytest.raises(ValueError, match=cause):
        ctc.Decoder(FIELDS)(printed("A"), pattern=pattern)
