#include "cc/decoder/word_model.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>

#include "cc/ngram/estimator.h"

namespace tf_ctc::decoder {
namespace {

// The spelling model learns from at most this many cores.
constexpr size_t kMostSpelledCores = 100'000;

}  // namespace

WordModel::Form WordModel::FormOf(const Chunk& chunk) const {
  constexpr uint32_t kSpace = PunctuationModel::kSpace;
  constexpr uint32_t kLetters = PunctuationModel::kLetters;
  Form form = {};
  std::vector<uint32_t> marks;
  for (size_t i = 0; i < chunk.letters.size(); ++i) {
    if (i < chunk.core_begin || i >= chunk.core_end) {
      marks.push_back(chunk.letters[i].lower);
    } else {
      form.core_hash = ExtendHash(
          form.core_hash, chunk.letters[i].kind == LetterKind::kPunctuation
                              ? chunk.letters[i].lower
                              : chunk.letters[i].code);
    }
  }
  const size_t leading = chunk.core_begin;
  form.before_hash =
      punctuation_.Read(kSpace, marks.data(), leading, kLetters).hash;
  form.after_hash = punctuation_
                        .Read(kLetters, marks.data() + leading,
                              marks.size() - leading, kSpace)
                        .hash;
  return form;
}

WordModel::WordModel(const ngram::NgramModel& model,
                     const ModelProfile& profile)
    : punctuation_(model, profile) {
  std::vector<std::pair<std::string, Form>> entries;
  model.ForEachWord([&](std::string_view text, uint32_t word) {
    const Chunk chunk(text);
    auto& [core, form] = entries.emplace_back("", FormOf(chunk));
    for (size_t i = chunk.core_begin; i < chunk.core_end; ++i)
      AppendCharacter(profile.Lower(chunk.letters[i]), &core);
    form.word = word;
    form.log_prob = std::log(model.UnigramProbability(word));
  });
  std::stable_sort(
      entries.begin(), entries.end(), [](const auto& a, const auto& b) {
        return a.first != b.first ? a.first < b.first
                                  : a.second.log_prob > b.second.log_prob;
      });
  std::vector<TrieWord> cores;
  for (const auto& [core, form] : entries) {
    if (cores.empty() || cores.back().text != core) {
      forms_.push_back({});
      cores.push_back(
          {core, static_cast<uint32_t>(forms_.size()), form.log_prob});
    }
    forms_.push_back(form);
  }
  forms_.push_back({});
  cores_ = Trie(core_arrays_.emplace(cores));
  if (profile.has_both_cases) EstimateCases(model, profile);
  EstimateSpelling(cores);
}

void WordModel::EstimateCases(const ngram::NgramModel& model,
                              const ModelProfile& profile) {
  double shares[9][2] = {};
  model.ForEachWord([&](std::string_view text, uint32_t word) {
    const double share = model.UnigramProbability(word);
    RecentCases recent = 0;
    for (const Letter& letter : LettersOf(text)) {
      if (letter.casing != Casing::kNone)
        shares[recent][letter.casing == Casing::kUpper] += share;
      PushCase(letter.casing, &recent);
    }
  });
  const double rare = std::exp(profile.median_log_prob);
  for (int i = 0; i < 9; ++i) {
    for (const int upper : {0, 1}) {
      case_log_probs_[i][upper] = std::log(
          (shares[i][upper] + rare) / (shares[i][0] + shares[i][1] + 2 * rare));
    }
  }
}

void WordModel::EstimateSpelling(const std::vector<TrieWord>& cores) {
  ngram::Estimator estimator(std::vector<uint64_t>(RecentLetters().size() + 1),
                             ngram::ModelUnit::kCharacter, {});
  // The first line keeps the corpus from being empty, so nothing here can fail.
  std::string lines = "a\n";
  for (size_t i = 0; i < cores.size();
       i += cores.size() / kMostSpelledCores + 1) {
    lines.append(cores[i].text) += '\n';
  }
  uint64_t bytes = 0;
  (void)estimator.Feed(lines);
  (void)estimator.Finish(&bytes);
  spelling_tables_.resize(bytes / sizeof(int64_t));
  estimator.Write(spelling_tables_.data());
  (void)ngram::NgramModel::Open(BytesOf(spelling_tables_), &spelling_);
  spelling_.ForEachWord([&](std::string_view text, uint32_t word) {
    const Character letter = FirstCharacter(text);
    if (letter.bytes != text.size() || word + 1 >= kForgotten) return;
    numbers_.resize(std::max<size_t>(numbers_.size(), letter.code + 1));
    numbers_[letter.code] = word;
  });

  constexpr float kNotYet = 1;
  spelled_.assign(cores_.size(), kNotYet);
  spelled_[kRootNode] = 0;
  for (const TrieWord& core : cores) {
    uint32_t node = kRootNode;
    RecentLetters recent = {};
    ForEachCharacter(core.text, [&](Character letter, std::string_view bytes) {
      const float before = spelled_[node];
      node = cores_.Walk(node, bytes);
      if (spelled_[node] == kNotYet)
        spelled_[node] = before + SpellNext(recent, letter.code);
      PushLetter(letter.code, &recent);
    });
  }
}

float WordModel::SpellNext(const RecentLetters& recent, uint32_t lower,
                           int* found_order) const {
  ngram::Context context;
  context.fill(kAbsent);
  for (size_t i = 0; i < recent.size() && recent[i] != kForgotten; ++i) {
    context[i] = recent[i] ? recent[i] - 1 : ngram::kSentenceStart;
    if (!recent[i]) break;
  }
  return spelling_.Score(lower ? NumberOf(lower) : ngram::kSentenceEnd, context,
                         found_order);
}

float WordModel::SpellAndPush(uint32_t lower, RecentLetters* recent) const {
  int order = 0;
  const float log_prob = SpellNext(*recent, lower, &order);
  PushLetter(lower, recent);
  if (size_t(order) < recent->size()) (*recent)[order] = kForgotten;
  return log_prob;
}

WordModel::Choice WordModel::Choose(const Written& written, bool case_counts,
                                    float other_form_cost) const {
  Choice best = {ngram::kUnknownWord, written.cased + written.before.log_prob +
                                          written.after.log_prob};
  const uint32_t first = cores_.WordAt(written.core_node);
  if (first == kAbsent) return best;
  float best_total = -std::numeric_limits<float>::infinity();
  for (const Form* form = &forms_[first];
       form->word != ngram::kUnknownWord && form->log_prob > best_total;
       ++form) {
    float log_prob = 0;
    if (case_counts && form->core_hash != written.core_hash)
      log_prob += written.cased - other_form_cost;
    if (form->before_hash != written.before.hash)
      log_prob += written.before.log_prob - other_form_cost;
    if (form->after_hash != written.after.hash)
      log_prob += written.after.log_prob - other_form_cost;
    if (form->log_prob + log_prob > best_total) {
      best_total = form->log_prob + log_prob;
      best = {form->word, log_prob};
    }
  }
  return best;
}

}  // namespace tf_ctc::decoder
