#include "cc/decoder/token_texts.h"

#include <algorithm>
#include <utility>

#include "cc/core/hash.h"
#include "cc/decoder/hotword_set.h"

namespace tf_ctc::lm {
namespace {

std::vector<std::string> MatchedForms(const Spellings& spellings) {
  std::vector<std::string> forms;
  for (const std::string_view spelling : spellings) {
    std::string& form =
        forms.emplace_back(spelling.substr(0, 1) == " " ? " " : "");
    LetterKind previous = LetterKind::kSpace;
    for (const Letter& letter : LettersOf(spelling)) {
      EmitForMatching(letter, std::exchange(previous, letter.kind),
                      [&](char byte) { form += byte; });
    }
  }
  return forms;
}

}  // namespace

TokenTrie::TokenTrie(const std::vector<std::string>& texts)
    : arrays_(Numbered(texts)),
      trie_(arrays_),
      next_with_same_text_(texts.size(), kAbsent) {
  for (uint32_t c = 0; c < texts.size(); ++c) {
    const uint32_t first = trie_.WordAt(trie_.Walk(kRootNode, texts[c]));
    if (first < c)
      next_with_same_text_[c] = std::exchange(next_with_same_text_[first], c);
  }
}

void TokenTrie::AppendMatches(uint32_t node, const Trie& other,
                              uint32_t other_node,
                              std::vector<int32_t>* classes) const {
  std::vector<std::pair<uint32_t, uint32_t>> pending = {{node, other_node}};
  while (!pending.empty()) {
    const auto [here, there] = pending.back();
    pending.pop_back();
    if (here == kAbsent || there == kAbsent) continue;
    ForEachClassAt(here, [&](uint32_t c) { classes->push_back(c); });
    for (uint32_t child = trie_[here].first_child;
         child < trie_[here + 1].first_child; ++child) {
      pending.emplace_back(child, other.Child(there, trie_.ByteTo(child)));
    }
  }
}

TokenTexts::TokenTexts(const Spellings& spellings)
    : storage_(spellings.begin(), spellings.end()),
      spellings_(storage_.begin(), storage_.end()),
      as_written_(storage_),
      as_matched_(MatchedForms(spellings)) {
  for (const std::string_view spelling : spellings_) {
    fingerprint_ = HashBytes(spelling, fingerprint_);
    Token& token = tokens_.emplace_back();
    // A token can also complete what three earlier bytes have begun.
    token.most_words = spelling.size() + 4;
    token.most_phrase_ends = 3 * spelling.size() + 16;
    if (ToValidUtf8(spelling) != spelling) {
      has_bytes_ = true;
      continue;
    }
    token.letters = LettersOf(spelling);
    token.starts_with_space = spelling.substr(0, 1) == " ";
    const auto rest = token.letters.begin() + token.starts_with_space;
    if (std::all_of(rest, token.letters.end(),
                    [](const Letter& x) { return JoinsNext(x.kind); })) {
      token.plain_letters = token.letters.end() - rest;
    }
    // A name such as <unk> says nothing about the case of real words.
    const bool is_name = spelling.size() > 2 &&
                         (spelling.back() == '>' || spelling.back() == ']');
    for (const Letter& letter : token.letters) {
      lower_letters_.insert(letter.lower);
      has_space_ |= letter.kind == LetterKind::kSpace;
      has_unspaced_script_ |= letter.kind == LetterKind::kUnspaced;
      has_upper_ |= !is_name && ToLower(letter.code) != letter.code;
      has_lower_ |= !is_name && ToUpper(letter.code) != letter.code;
    }
  }
  for (Token& token : tokens_) {
    if (has_bytes_) break;
    token.most_words = token.letters.size();
  }
}

}  // namespace tf_ctc::lm
