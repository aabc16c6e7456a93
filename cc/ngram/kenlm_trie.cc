// Lists the n-grams of a KenLM trie.
//
// The trie goes backwards: the children of the n-gram "b c" are those such as
// "a b c". Each order is an array of bit-packed records, and a record points to
// its first child in the next order's array.

#include <algorithm>
#include <vector>

#include "cc/ngram/kenlm_file.h"

namespace tf_ctc::ngram::kenlm {
namespace {

constexpr size_t kUnigramBytes = 16;  // Two scores and a pointer.
constexpr int kQuantizerVersion = 2;
constexpr int kMostQuantizedBits = 25;

int BitsFor(uint64_t largest) {
  return largest ? 64 - __builtin_clzll(largest) : 0;
}

// A short pointer lacks as many leading bits as make the file smallest, given
// that a table then needs 64 bits for each value of those.
int LeadingBitsToDrop(int64_t pointers, int64_t largest, int limit) {
  const int bits = BitsFor(largest);
  const auto growth = [&](int dropped) {
    return 64 * (largest >> (bits - dropped)) - pointers * dropped;
  };
  int best = 0;
  for (int dropped = 1; dropped <= std::min(bits, limit); ++dropped) {
    if (growth(dropped) < growth(best)) best = dropped;
  }
  return best;
}

// The records of one order from 2. The positions are bytes from the file's
// start.
struct Level {
  int record_bits() const {
    return word_bits + prob_bits + backoff_bits + pointer_bits;
  }

  uint64_t records = 0;
  int word_bits = 0, prob_bits = 31, backoff_bits = 32, pointer_bits = 0;
  // In a quantized file, a record's scores are indices into these arrays.
  uint64_t probs = 0, backoffs = 0;
  // For each value of a pointer's leading bits, the first record that has it.
  uint64_t first_records = 0, first_records_count = 0;

  uint64_t next_record = 0;   // The one that the walk must visit next.
  uint64_t leading_bits = 0;  // Of the last pointer that was read.
};

class TrieWalker {
 public:
  TrieWalker(const Header& header, std::string_view file, NgramBuilder* builder)
      : header_(header),
        file_(file),
        builder_(builder),
        levels_(header.order() + 1) {}

  Status Run() {
    uint64_t end = header_.bytes + 8 * (1 + header_.counts[0]);
    if (header_.is_quantized) CTC_RETURN_IF_ERROR(LayOutQuantizer(&end));
    const uint64_t unigrams = end;
    end += (header_.counts[0] + 2) * kUnigramBytes;
    CTC_RETURN_IF_ERROR(LayOutLevels(&end));
    if (end > file_.size()) return Truncated();
    // The count that opens the words' sorted hashes leaves <unk> out.
    const uint64_t words = Load<uint64_t>(&file_[header_.bytes]);
    if (words > header_.counts[0])
      return Damaged("it has two counts of its words");
    CTC_RETURN_IF_ERROR(AddWords(file_.substr(end), words + 1, &file_[unigrams],
                                 kUnigramBytes, builder_, &numbers_));
    for (uint64_t word = 0; word < numbers_.size(); ++word) {
      const char* const pointer = &file_[unigrams + word * kUnigramBytes + 8];
      ngram_[kMaxOrder - 1] = numbers_[word];
      CTC_RETURN_IF_ERROR(Visit(2, Load<uint64_t>(pointer),
                                Load<uint64_t>(pointer + kUnigramBytes)));
    }
    for (int order = 2; order <= header_.order(); ++order) {
      if (levels_[order].next_record != header_.counts[order - 1])
        return BrokenPointer();
    }
    return {};
  }

 private:
  static Status BrokenPointer() {
    return Damaged("its n-grams do not form a trie");
  }

  Status LayOutQuantizer(uint64_t* end) {
    if (*end + 8 > file_.size()) return Truncated();
    const int prob_bits = file_[*end + 1], backoff_bits = file_[*end + 2];
    if (file_[*end] != kQuantizerVersion ||
        std::min(prob_bits, backoff_bits) < 1 ||
        std::max(prob_bits, backoff_bits) > kMostQuantizedBits) {
      return Damaged("its quantization is of an unknown kind");
    }
    *end += 8;
    for (int order = 2; order <= header_.order(); ++order) {
      Level& level = levels_[order];
      level.prob_bits = prob_bits;
      level.probs = std::exchange(*end, *end + (sizeof(float) << prob_bits));
      if (order == header_.order()) break;
      level.backoff_bits = backoff_bits;
      level.backoffs =
          std::exchange(*end, *end + (sizeof(float) << backoff_bits));
    }
    return {};
  }

  Status LayOutLevels(uint64_t* end) {
    for (int order = 2; order <= header_.order(); ++order) {
      Level& level = levels_[order];
      // One more record holds the pointer that ends the last one's children.
      const uint64_t records = header_.counts[order - 1] + 1;
      level.word_bits = BitsFor(header_.counts[0]);
      if (order == header_.order()) {
        level.backoff_bits = 0;
      } else {
        const uint64_t children = header_.counts[order];
        level.pointer_bits = BitsFor(children);
        if (header_.has_short_pointers) {
          if (*end + 2 > file_.size()) return Truncated();
          if (file_[*end] != 0)
            return Damaged("its pointers are of an unknown kind");
          const uint8_t limit = file_[*end + 1];
          level.pointer_bits -= LeadingBitsToDrop(records, children, limit);
          level.first_records = (*end + 7) / 8 * 8 + 8;
          level.first_records_count = (children >> level.pointer_bits) + 1;
          *end += 8 * (1 + level.first_records_count) + 7;
        }
      }
      level.records = *end;
      *end += (records * level.record_bits() + 7) / 8 + 8;
    }
    return {};
  }

  uint64_t Bits(const Level& level, uint64_t record, int offset,
                int count) const {
    const uint64_t bit = record * level.record_bits() + offset;
    const uint64_t bytes = Load<uint64_t>(&file_[level.records + bit / 8]);
    return bytes >> bit % 8 & ((uint64_t{1} << count) - 1);
  }

  float Score(uint64_t centers, uint32_t bits) const {
    return Load<float>(centers ? &file_[centers + sizeof(float) * bits]
                               : reinterpret_cast<const char*>(&bits));
  }

  // The records must be asked about in order.
  uint64_t FirstChild(Level* level, uint64_t record) const {
    while (level->leading_bits + 1 < level->first_records_count &&
           Load<uint64_t>(
               &file_[level->first_records + 8 * (level->leading_bits + 1)]) <=
               record) {
      ++level->leading_bits;
    }
    const int offset = level->record_bits() - level->pointer_bits;
    return level->leading_bits << level->pointer_bits |
           Bits(*level, record, offset, level->pointer_bits);
  }

  // Adds the records from `begin` to `end`, and all below them.
  Status Visit(int order, uint64_t begin, uint64_t end) {
    Level& level = levels_[order];
    if (begin != level.next_record || end < begin ||
        end > header_.counts[order - 1]) {
      return BrokenPointer();
    }
    level.next_record = end;
    uint32_t* const words = ngram_ + kMaxOrder - order;
    // A quantized record has its backoff first, and a plain one has it second.
    const int scores_at = level.word_bits;
    const int prob_at =
        scores_at + (header_.is_quantized ? level.backoff_bits : 0);
    const int backoff_at =
        scores_at + (header_.is_quantized ? 0 : level.prob_bits);
    for (uint64_t record = begin; record < end; ++record) {
      const uint64_t word = Bits(level, record, 0, level.word_bits);
      if (word >= numbers_.size())
        return Damaged("an n-gram has a word that it does not list");
      words[0] = numbers_[word];
      NgramScores scores;
      CTC_RETURN_IF_ERROR(ConvertScores(
          Score(level.probs, Bits(level, record, prob_at, level.prob_bits)),
          Score(level.backoffs,
                Bits(level, record, backoff_at, level.backoff_bits)),
          &scores));
      builder_->AddNgram(words, order, scores);
      if (order == header_.order()) continue;
      const uint64_t first_child = FirstChild(&level, record);
      CTC_RETURN_IF_ERROR(
          Visit(order + 1, first_child, FirstChild(&level, record + 1)));
    }
    return {};
  }

  const Header& header_;
  const std::string_view file_;
  NgramBuilder* const builder_;
  std::vector<Level> levels_;      // By order.
  std::vector<uint32_t> numbers_;  // Our number for each of KenLM's.
  uint32_t ngram_[kMaxOrder];      // The walk fills it from the end.
};

}  // namespace

Status ReadTrie(const Header& header, std::string_view file,
                NgramBuilder* builder) {
  return TrieWalker(header, file, builder).Run();
}

}  // namespace tf_ctc::ngram::kenlm
