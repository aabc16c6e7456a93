#include "cc/decoder/lexicon.h"

#include <map>
#include <stdexcept>

#include "cc/ngram/tables.h"

namespace tf_ctc::decoder {
namespace {

// Only format 2 has the last two.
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
  std::map<std::string, std::string> lines;
  for (const Pronunciation& entry : entries) {
    std::string key;
    for (const int32_t c : entry.classes) key += KeyOf(c);
    if (!key.empty()) lines[key].append(entry.word) += ' ';
  }
  std::string words;
  std::vector<TrieWord> keys;
  for (const auto& [key, line] : lines) {
    if (words.size() >= kAbsent) throw std::length_error("too many words");
    keys.push_back({key, static_cast<uint32_t>(words.size()), 0});
    words.append(line) += '\n';
  }
  return Pack(2, TrieArrays(std::move(keys)),
              {words, needs_separator ? "1" : "0"});
}

Status Lexicon::Open(std::string_view bytes, Lexicon* lexicon) {
  ngram::Tables tables;
  CTC_RETURN_IF_ERROR(
      ngram::Tables::Open(bytes, ngram::TableKind::kLexicon, &tables));
  *lexicon = {};
  lexicon->checksum_ = tables.checksum;
  lexicon->is_pronouncing_ = tables.version > 1;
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
