#include "cc/tokenizer/subword_encoder.h"

#include <algorithm>
#include <string>
#include <utility>

#include "cc/unicode/words.h"

namespace tf_ctc {
namespace {

// Both tokenizers score an unknown character this far below the rarest piece.
constexpr double kUnknownPenalty = 10;

uint64_t PairKey(int32_t left, int32_t right) {
  return uint64_t{static_cast<uint32_t>(left)} << 32 |
         static_cast<uint32_t>(right);
}

std::vector<TrieWord> TextPieces(const SubwordPieces& pieces) {
  std::vector<TrieWord> words;
  for (uint32_t id = 0; id < pieces.spellings.size(); ++id) {
    const bool is_byte = PieceRole{pieces.roles[id]} == PieceRole::kByte;
    if (!is_byte && !pieces.spellings[id].empty()) {
      words.push_back({pieces.spellings[id], id, 0});
    }
  }
  return words;
}

}  // namespace

struct SubwordEncoder::Scratch {
  // A pair of neighbours that can merge. It is stale once either has changed.
  struct Candidate {
    bool operator<(const Candidate& other) const {
      return score != other.score ? score < other.score : left > other.left;
    }

    double score;
    size_t left, end;
    int32_t result;
  };

  // The best segmentation that ends at some byte.
  struct Ending {
    double score;
    Symbol last;
  };

  std::vector<Symbol> symbols;  // The result of either algorithm.
  std::vector<size_t> previous, next;
  std::vector<Candidate> heap;
  std::vector<Ending> endings;
  bool after_unknown = false;
};

SubwordEncoder::SubwordEncoder(const SubwordPieces& pieces,
                               const SubwordOptions& options)
    : options_(options),
      character_map_(pieces.character_map),
      arrays_(TextPieces(pieces)),
      trie_(arrays_),
      scores_(pieces.scores, pieces.scores + pieces.spellings.size()),
      is_whole_(scores_.size()) {
  byte_ids_.fill(-1);
  for (size_t id = 0; id < scores_.size(); ++id) {
    const std::string_view spelling = pieces.spellings[id];
    const PieceRole role{pieces.roles[id]};
    if (spelling.empty()) continue;
    if (role == PieceRole::kByte) {
      byte_ids_[static_cast<uint8_t>(spelling[0])] = id;
      continue;
    }
    has_whole_pieces_ |= is_whole_[id] = role == PieceRole::kWhole;
    has_pieces_across_words_ |= spelling.find(' ', 1) != spelling.npos;
    unknown_score_ = std::min(unknown_score_, scores_[id] - kUnknownPenalty);
  }
  if (options.is_unigram) return;
  double score = 0;
  for (const auto& [left, right] : pieces.merges) {
    AddMerge(pieces, left, right, --score);
  }
  if (options.cutting.method != Method::kUsual) return;
  for (size_t id = 0; pieces.merges.empty() && id < scores_.size(); ++id) {
    const std::string_view spelling = pieces.spellings[id];
    for (size_t cut = 1; cut < spelling.size(); ++cut) {
      const int32_t left = Find(spelling.substr(0, cut));
      const int32_t right = left < 0 ? -1 : Find(spelling.substr(cut));
      if (right >= 0) AddMerge(pieces, left, right, scores_[id]);
    }
  }
}

int32_t SubwordEncoder::Find(std::string_view spelling) const {
  return static_cast<int32_t>(trie_.WordAt(trie_.Walk(kRootNode, spelling)));
}

void SubwordEncoder::AddMerge(const SubwordPieces& pieces, int32_t left,
                              int32_t right, double score) {
  const int32_t result =
      Find(std::string(pieces.spellings[left]).append(pieces.spellings[right]));
  if (result >= 0 && !is_whole_[left] && !is_whole_[right]) {
    merges_.try_emplace(PairKey(left, right), Merge{score, result});
  }
}

// The longest whole piece at `start`, or else the character there.
SubwordEncoder::Symbol SubwordEncoder::FirstSymbol(std::string_view text,
                                                   size_t start) const {
  const size_t bytes =
      FirstAtomBytes(text.substr(start), options_.cutting.atom);
  Symbol symbol = {start, start + bytes, Find(text.substr(start, bytes))};
  uint32_t node = has_whole_pieces_ ? kRootNode : kAbsent;
  for (size_t at = start; at < text.size() && node != kAbsent; ++at) {
    const uint32_t id = trie_.WordAt(node = trie_.Child(node, text[at]));
    if (id != kAbsent && is_whole_[id]) {
      symbol = {start, at + 1, static_cast<int32_t>(id)};
    }
  }
  return symbol;
}

std::string SubwordEncoder::Normalize(std::string_view text) const {
  std::string normal;
  for (size_t at = 0; at < text.size();) {
    std::string_view replacement;
    const size_t size = character_map_.Match(text.substr(at), &replacement);
    if (size > 0 || has_whole_pieces_) {
      const Symbol symbol = FirstSymbol(text, at);
      if (size == 0 || (symbol.id >= 0 && is_whole_[symbol.id])) {
        normal += text.substr(at, symbol.end - at);
        at = symbol.end;
        continue;
      }
    }
    normal += size > 0 ? replacement : text.substr(at, 1);
    at += std::max<size_t>(size, 1);
  }
  return normal;
}

void SubwordEncoder::MergePairs(std::string_view text, Scratch* scratch) const {
  std::vector<Symbol>& symbols = scratch->symbols;
  std::vector<size_t>&previous = scratch->previous, &next = scratch->next;
  auto& heap = scratch->heap;
  symbols.clear();
  for (size_t at = 0; at < text.size(); at = symbols.back().end) {
    symbols.push_back(FirstSymbol(text, at));
  }
  const size_t count = symbols.size();
  previous.resize(count + 1);
  next.resize(count);
  const auto offer = [&](size_t left) {
    if (left >= count || next[left] == count) return;
    const Symbol& right = symbols[next[left]];
    const auto merge = merges_.find(PairKey(symbols[left].id, right.id));
    if (merge == merges_.end()) return;
    heap.push_back(
        {merge->second.score, left, right.end, merge->second.result});
    std::push_heap(heap.begin(), heap.end());
  };
  previous[0] = count;
  for (size_t i = 0; i < count; ++i) {
    next[i] = i + 1;
    previous[i + 1] = i;
    offer(i);
  }
  while (!heap.empty()) {
    std::pop_heap(heap.begin(), heap.end());
    const Scratch::Candidate best = heap.back();
    heap.pop_back();
    const size_t left = best.left, right = next[left];
    if (right == count || symbols[right].end != best.end) continue;
    symbols[left] = {symbols[left].start, best.end, best.result};
    next[left] = std::exchange(next[right], count);
    previous[next[left]] = left;
    offer(previous[left]);
    offer(left);
  }
  size_t kept = 0;
  for (size_t i = 0; i < count; i = next[i]) symbols[kept++] = symbols[i];
  symbols.resize(kept);
}

// This is the Viterbi algorithm. Of equal sums, the one found first stays.
void SubwordEncoder::FindLikeliest(std::string_view text,
                                   Scratch* scratch) const {
  auto& endings = scratch->endings;
  endings.assign(text.size() + 1, {});
  const auto offer = [&](const Symbol& symbol, double score) {
    score += endings[symbol.start].score;
    if (options_.sums_in_float32) score = static_cast<float>(score);
    Scratch::Ending& ending = endings[symbol.end];
    if (ending.last.end == 0 || score > ending.score) ending = {score, symbol};
  };
  for (size_t start = 0; start < text.size();) {
    const size_t after =
        start + FirstAtomBytes(text.substr(start), options_.cutting.atom);
    bool known = false;
    uint32_t node = kRootNode;
    for (size_t at = start; at < text.size() && node != kAbsent; ++at) {
      const uint32_t id = trie_.WordAt(node = trie_.Child(node, text[at]));
      if (id == kAbsent) continue;
      offer({start, at + 1, static_cast<int32_t>(id)}, scores_[id]);
      known |= at + 1 == after;
    }
    if (!known) offer({start, after, -1}, unknown_score_);
    start = after;
  }
  std::vector<Symbol>& symbols = scratch->symbols;
  symbols.clear();
  for (size_t end = text.size(); end > 0; end = symbols.back().start) {
    symbols.push_back(endings[end].last);
  }
  std::reverse(symbols.begin(), symbols.end());
}

Status SubwordEncoder::Encode(std::string_view text,
                              EncodedLabels* labels) const {
  std::string normal, spaced;
  if (!character_map_.empty()) text = normal = Normalize(text);
  ForEachWord(text, [&](std::string_view word) {
    if (options_.marks_first_word || !spaced.empty()) spaced += ' ';
    spaced += word;
  });
  // SentencePiece sums over the whole text, and the rounding shows in its ties.
  const bool by_word = !has_pieces_across_words_ &&
                       !(options_.is_unigram && options_.sums_in_float32);
  Scratch scratch;
  for (std::string_view rest = spaced; !rest.empty();) {
    const std::string_view part =
        rest.substr(0, by_word ? rest.find(' ', 1) : rest.npos);
    rest.remove_prefix(part.size());
    CTC_RETURN_IF_ERROR(Cut(part, &scratch, labels));
  }
  return {};
}

Status SubwordEncoder::EncodePart(std::string_view part,
                                  EncodedLabels* labels) const {
  if (options_.cutting.method == Method::kLookUpOrMerge && Find(part) >= 0) {
    labels->ids.push_back(Find(part));
    return {};
  }
  Scratch scratch;
  return Cut(part, &scratch, labels);
}

Status SubwordEncoder::Cut(std::string_view part, Scratch* scratch,
                           EncodedLabels* labels) const {
  options_.is_unigram ? FindLikeliest(part, scratch)
                      : MergePairs(part, scratch);
  for (const Symbol& symbol : scratch->symbols) {
    const std::string_view bytes =
        part.substr(symbol.start, symbol.end - symbol.start);
    const bool was_unknown = std::exchange(scratch->after_unknown, false);
    if (symbol.id >= 0) {
      labels->ids.push_back(symbol.id);
    } else if (std::all_of(bytes.begin(), bytes.end(), [&](uint8_t byte) {
                 return byte_ids_[byte] >= 0;
               })) {
      for (const uint8_t byte : bytes) labels->ids.push_back(byte_ids_[byte]);
    } else {
      CTC_RETURN_IF_ERROR(
          labels->AddUnknown(bytes, options_.unknown_id, was_unknown));
      scratch->after_unknown = options_.fuses_unknown;
    }
  }
  return {};
}

}  // namespace tf_ctc
