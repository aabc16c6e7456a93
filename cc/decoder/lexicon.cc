#include "cc/decoder/lexicon.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <stdexcept>

#include "cc/ngram/tables.h"

namespace tf_ctc::decoder {
namespace {

// Format 1 lacks the last two.
enum Section { kNodes, kBytes, kWords, kNeedsSeparator, kSections };

std::vector<int64_t> Pack(uint64_t version, const TrieArrays& arrays,
                          std::vector<std::string_view> sections) {
  sections.insert(sections.begin(),
                  {BytesOf(arrays.nodes), BytesOf(arrays.bytes)});
  return ngram::PackTables(ngram::TableKind::kLexicon, version, sections);
}

}  // namespace

std::vector<int64_t> Lexicon::Build(
    const std::vector<std::string_view>& words) {
  std::vector<TrieWord> entries;
  for (const std::string_view word : words) entries.push_back({word, 0, 0});
  return Pack(1, TrieArrays(std::move(entries)), {});
}

std::vector<int64_t> Lexicon::Build(const std::vector<Pronunciation>& entries,
                                    bool needs_separator) {
  std::vector<std::string> texts;
  bool has_phrases = false;
  for (const Pronunciation& entry : entries) {
    std::string& text = texts.emplace_back();
    ForEachWord(entry.word, [&](std::string_view word) {
      has_phrases |= !text.empty();
      if (!text.empty()) text += kInPhrase;
      text += word;
    });
  }
  const bool has_costs =
      has_phrases ||
      std::any_of(entries.begin(), entries.end(), [](const Pronunciation& x) {
        return x.word.empty() || x.log_prob != 0;
      });
  std::map<std::string, std::string> lines;
  for (const Pronunciation& entry : entries) {
    std::string key;
    for (const int32_t c : entry.classes) key += KeyOf(c);
    if (key.empty()) continue;
    std::string& line = lines[key].append(texts[&entry - entries.data()]);
    const double cost = std::clamp(-entry.log_prob * kCostsPerNat, 0., 65535.);
    if (has_costs) line += kBeforeCost + std::to_string(std::lround(cost));
    line += ' ';
  }
  std::string words;
  std::vector<TrieWord> keys;
  for (const auto& [key, line] : lines) {
    if (words.size() >= kAbsent) throw std::length_error("too many words");
    keys.push_back({key, static_cast<uint32_t>(words.size()), 0});
    words.append(line) += '\n';
  }
  return Pack(has_phrases ? 4
              : has_costs ? 3
                          : 2,
              TrieArrays(std::move(keys)),
              {words, needs_separator ? "1" : "0"});
}

Status Lexicon::Open(std::string_view bytes, Lexicon* lexicon) {
  ngram::Tables tables;
  CTC_RETURN_IF_ERROR(
      ngram::Tables::Open(bytes, ngram::TableKind::kLexicon, &tables));
  *lexicon = {};
  lexicon->checksum_ = tables.checksum;
  lexicon->is_pronouncing_ = tables.version > 1;
  lexicon->has_costs_ = tables.version > 2;
  if (tables.sections.size() ==
      (lexicon->is_pronouncing_ ? kSections : kWords)) {
    lexicon->trie_ = Trie(tables.sections[kNodes], tables.sections[kBytes]);
  }
  if (!lexicon->trie_.valid())
    return ngram::DamagedTables(ngram::TableKind::kLexicon,
                                "their sections do not fit");
  if (lexicon->is_pronouncing_) {
    lexicon->words_ = tables.sections[kWords];
    lexicon->needs_separator_ = tables.sections[kNeedsSeparator] == "1";
  }
  return {};
}

}  // namespace tf_ctc::decoder
