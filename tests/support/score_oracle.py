"""What `lm_weight` multiplies, as docs/architecture.md defines it, for plain small letters."""

import collections
import math

import numpy as np

import tf_ctc_ops.numpy as ctc

WORD_DISCOUNT, UNKNOWN_WORD_COST = 0.72, 2
CHARACTER_DISCOUNT, SPACE_CREDIT = 1.74, 1.8
# The costs of a passage of codes and of other foreign text, and the former's toll for a letter.
WORD_PASSAGES, CHARACTER_PASSAGES = (18, 40, 5), (8.77, 25, 3)
START_COST = 1.5


def _unigrams(ngrams):
    special = ("<s>", "</s>", "<unk>")
    return {
        x[0]: 10**p for x, (p, _) in ngrams.entries.items() if len(x) == 1 and x[0] not in special
    }


def _entropy(weights):
    shares = np.array(list(weights)) / sum(weights)
    return -(shares * np.log(shares)).sum()


def _with_foreign_passages(steps, costs):
    """Each step is a term, and the number of letters in the word that it ends."""
    code_cost, language_cost, toll = costs
    modelled, code, language = 0, -code_cost, -language_cost
    for term, letters in steps:
        code -= toll * letters
        modelled = max(modelled + term, code - code_cost, language - language_cost)
        code, language = max(code, modelled - code_cost), max(language, modelled - language_cost)
    return max(modelled, code, language)


def _last(ngrams, units, before):
    """The text may start a sentence, or come after the words `before`."""
    *context, last = [*before, *(x if ngrams.knows(x) else "<unk>" for x in units)]
    cost = START_COST * (before == context == ["<space>"])
    return max(ngrams.score_last(units) - cost, math.log(10) * ngrams.log10(tuple(context), last))


def word_scorer(ngrams, spelling_weight=1):
    """Gives a function of a text's words and of those that a lexicon or a hotword lists."""
    unigrams, letters = _unigrams(ngrams), collections.Counter()
    for word, share in unigrams.items():
        for letter in word:
            letters[letter] += share
    credit = max(_entropy(letters.values()) - WORD_DISCOUNT, 0)
    rare, total = sorted(unigrams.values())[len(unigrams) // 2], sum(unigrams.values())
    unknown = min(math.log(rare * (len(unigrams) + 3)), -1) - UNKNOWN_WORD_COST
    lift = max(unknown - math.log(10) * ngrams.log10((), "<unk>"), 0)
    no_marks = 2 * math.log((total + rare * (total + rare) / (2 * total + rare)) / (total + rare))
    # The model of spellings learns from the letter "a" and then each known word once.
    spelling = ctc.LanguageModel.from_text(["a", *unigrams], 6, unit="character", progress=False)

    def term(words, is_listed):
        word, log_prob = words[-1], _last(ngrams, words, [])
        if not ngrams.knows(word):
            spelled = float(spelling.score([word])[0])
            floor = -min(credit * len(word), math.log(len(unigrams) + 3))
            weighted = spelling_weight * spelled - (1 - spelling_weight) * credit * len(word)
            log_prob += lift + no_marks + (max(spelled, floor) if is_listed else weighted)
        return log_prob + credit * len(word)

    return lambda words, listed=(): _with_foreign_passages(
        [(term(words[: i + 1], x in listed), len(x)) for i, x in enumerate(words)], WORD_PASSAGES
    )


def character_score(ngrams, text):
    credit = max(_entropy(_unigrams(ngrams).values()) - CHARACTER_DISCOUNT, 0)
    units, steps, owed = [x.replace(" ", "<space>") for x in text], [], 0
    word_lengths = map(len, text.split(" "))
    for i, unit in enumerate(units):
        owed += _last(ngrams, units[: i + 1], ["<space>"]) + credit
        if unit == "<space>":
            steps.append((0, next(word_lengths)))
        else:
            steps, owed = [*steps, (owed, 0)], 0
    end = max(ngrams.score_last([*units, x]) for x in ("</s>", "<space>"))
    steps += [(0, next(word_lengths)), (end, 0)]
    return _with_foreign_passages(steps, CHARACTER_PASSAGES) + SPACE_CREDIT * text.count(" ")
