#include "cc/decoder/word_model.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>

#include "cc/decoder/score_constants.h"
#include "cc/ngram/estimator.h"

namespace tf_ctc::decoder {
namespace {

// The spelling model learns from at most this many cores.
constexpr size_t kMostSpelledCores = 100'000;

// A mark or a letter case that less of the model's probability has is lacking.
constexpr double kLeastShare = 0.002;

}  // namespace

// A mark counts for the use that is likelier. One that is rare in both is
// lacking.
void WordModel::FindMarks(const ngram::NgramModel& model) {
  struct Shares {
    double alone = 0, attached = 0;
    uint32_t word = kAbsent;
  };
  std::unordered_map<uint32_t, Shares> shares;
  model.ForEachWord([&](std::string_view text, uint32_t word) {
    const Chunk chunk(text);
    const double share = std::exp(model.Unigram(word).log_prob);
    for (size_t i = 0; i < chunk.letters.size(); ++i) {
      if (i >= chunk.core_begin && i < chunk.core_end) continue;
      Shares& mark = shares[chunk.letters[i].code];
      (chunk.letters.size() == 1 ? mark.alone : mark.attached) += share;
      if (chunk.letters.size() == 1) mark.word = word;
    }
  });
  for (const auto& [code, share] : shares) {
    if (share.alone > share.attached) {
      marks_[code].word = share.word;
    } else if (share.attached >= kLeastShare) {
      marks_[code].attached_log_prob = kAttachedMark;
    }
  }
  // Otherwise a full-width comma would be free where the model's own is not.
  for (uint32_t code = '!'; code <= '~'; ++code) {
    if (marks_.count(code))
      marks_.insert(
          {code + kFullWidthOffset, {kAbsent, kAttachedMark + kFullWidthMark}});
  }
}

WordModel::WordModel(const ngram::NgramModel& model) {
  FindMarks(model);
  std::vector<std::pair<std::string, Form>> entries;
  // Of the words that have a lower-case and an upper-case letter.
  double shares[2] = {};
  model.ForEachWord([&](std::string_view text, uint32_t word) {
    const Chunk chunk(text);
    // A score that is not a number would derail the sorting.
    const float log_prob =
        std::fmax(model.Unigram(word).log_prob, ngram::kLowestLogProb);
    Written written = {};
    bool has_case[2] = {};
    for (size_t i = 0; i < chunk.letters.size(); ++i) {
      const uint32_t code = chunk.letters[i].code;
      if (i < chunk.core_begin || i >= chunk.core_end) {
        AddToAffix(code,
                   i < chunk.core_begin ? &written.before : &written.after);
        continue;
      }
      written.core_hash = ExtendHash(written.core_hash, code);
      has_case[0] |= ToUpper(code) != code;
      has_case[1] |= ToLower(code) != code;
    }
    for (const int i : {0, 1}) shares[i] += has_case[i] * std::exp(log_prob);
    entries.push_back({chunk.LowerCaseCore(),
                       {word, log_prob, written.core_hash, written.before.hash,
                        written.after.hash}});
  });
  has_both_cases_ = std::min(shares[0], shares[1]) >= kLeastShare;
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
  EstimateSpelling(cores);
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
  for (size_t code = 0; code < ascii_numbers_.size(); ++code)
    ascii_numbers_[code] = spelling_.Find(std::string(1, code));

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
      recent = {letter.code, recent[0], recent[1]};
    });
  }
}

uint32_t WordModel::LetterNumber(uint32_t lower) const {
  if (lower < ascii_numbers_.size()) return ascii_numbers_[lower];
  return spelling_.WordAt(WalkLetter(spelling_.trie(), kRootNode, lower));
}

float WordModel::SpellNext(const RecentLetters& recent, uint32_t lower) const {
  ngram::Context context;
  context.fill(kAbsent);
  for (size_t i = 0; i < recent.size(); ++i) {
    context[i] = recent[i] ? LetterNumber(recent[i]) : ngram::kSentenceStart;
    if (!recent[i]) break;
  }
  return std::max<double>(
      spelling_.Advance(lower ? LetterNumber(lower) : ngram::kSentenceEnd,
                        &context),
      kLeastLetter);
}

uint32_t WordModel::WordOfMark(uint32_t code) const {
  const auto mark = marks_.find(code);
  return mark == marks_.end() ? kAbsent : mark->second.word;
}

void WordModel::AddToAffix(uint32_t code, Affix* affix) const {
  const auto mark = marks_.find(code);
  if (mark == marks_.end() || mark->second.word != kAbsent) return;
  affix->hash = ExtendHash(affix->hash, code);
  affix->log_prob += mark->second.attached_log_prob;
}

WordModel::Choice WordModel::Choose(const Written& written,
                                    bool case_counts) const {
  Choice best = {ngram::kUnknownWord,
                 written.before.log_prob + written.after.log_prob, false};
  const uint32_t first = cores_.WordAt(written.core_node);
  if (first == kAbsent) return best;
  float best_total = -std::numeric_limits<float>::infinity();
  for (const Form* form = &forms_[first]; form->word != ngram::kUnknownWord;
       ++form) {
    float log_prob = 0;
    if (case_counts && has_both_cases_ && form->core_hash != written.core_hash)
      log_prob += kOtherCase;
    if (form->before_hash != written.before.hash)
      log_prob += kOtherAffix + written.before.log_prob;
    if (form->after_hash != written.after.hash)
      log_prob += kOtherAffix + written.after.log_prob;
    const bool ends_in_marks =
        written.after.hash && form->after_hash == written.after.hash;
    if (log_prob == 0) return {form->word, 0, ends_in_marks};
    if (form->log_prob + log_prob > best_total) {
      best_total = form->log_prob + log_prob;
      best = {form->word, log_prob, ends_in_marks};
    }
  }
  return best;
}

}  // namespace tf_ctc::decoder
