#include "cc/ngram/kenlm_reader.h"

#include <algorithm>

namespace tf_ctc::ngram {
namespace {

using kenlm::Damaged;
using kenlm::Load;
using kenlm::Truncated;

constexpr std::string_view kMagic = "mmap lm http://kheafield.com/code ";
constexpr std::string_view kVersion = "format version 5\n";

// Where the header has each of its fields.
constexpr size_t kTestValuesAt = 56, kOrderAt = 88, kMultiplierAt = 92,
                 kTypeAt = 96, kHasWordsAt = 100, kSearchVersionAt = 104,
                 kCountsAt = 108;

// The floats 0, 1 and -0.5, the largest and smallest word numbers, and a 64-bit
// 1. They show whether the writer's machine stored numbers as ours does.
constexpr uint32_t kTestValues[] = {0,          0x3f800000, 0xbf000000, 1,
                                    0xffffffff, 0,          1,          0};

// This keeps every size that is computed from the counts far from overflow.
constexpr uint64_t kMostNgrams = uint64_t{1} << 40;

uint64_t BucketCount(const kenlm::Header& header, int order) {
  const uint64_t count = header.counts[order - 1];
  const float scaled = header.buckets_per_entry * static_cast<float>(count);
  return std::max(count + 1, static_cast<uint64_t>(scaled));
}

size_t ScoreBytes(const kenlm::Header& header, int order) {
  return order == header.order() ? 4 : header.has_rest_costs ? 12 : 8;
}

}  // namespace

Status kenlm::AddWords(std::string_view spellings, uint64_t count,
                       const char* unigrams, size_t stride,
                       NgramBuilder* builder, std::vector<uint32_t>* numbers) {
  for (uint64_t i = 0; i < count; ++i, unigrams += stride) {
    const size_t end = spellings.find('\0');
    if (end == spellings.npos) return Truncated();
    NgramScores scores;
    CTC_RETURN_IF_ERROR(ConvertScores(Load<float>(unigrams),
                                      Load<float>(unigrams + 4), &scores));
    const uint32_t number =
        end == 0 ? kAbsent : builder->AddWord(spellings.substr(0, end), scores);
    if (number == kAbsent || (number == kUnknownWord) != (i == 0)) {
      return Damaged("its list of words is not where its counts put it");
    }
    numbers->push_back(number);
    spellings.remove_prefix(end + 1);
  }
  if (count > 0 && spellings.empty()) return {};
  return Damaged("it lists more words than it counts");
}

// Moves bytes to `kept_` until it has `total`, and returns whether it has.
bool KenlmReader::Keep(uint64_t total, std::string_view* bytes) {
  if (kept_.size() >= total) return true;
  const size_t count = std::min<uint64_t>(bytes->size(), total - kept_.size());
  std::copy_n(bytes->data(), count, kept_.Grow(count));
  bytes->remove_prefix(count);
  return kept_.size() == total;
}

Status KenlmReader::ReadHeader() {
  const char* const file = kept_.begin();
  if (kept().substr(0, kMagic.size()) != kMagic) {
    return InvalidArgument("this is not a KenLM binary");
  }
  if (kept().substr(kMagic.size(), 10) == "incomplete") {
    return InvalidArgument("build_binary did not finish this KenLM binary");
  }
  const uint32_t type = Load<uint32_t>(file + kTypeAt);
  kenlm::Header header;
  header.is_trie = type >= 2;
  if (kept().substr(kMagic.size(), kVersion.size()) != kVersion ||
      std::memcmp(file + kTestValuesAt, kTestValues, sizeof kTestValues) != 0 ||
      type > 5 || Load<uint32_t>(file + kSearchVersionAt) != header.is_trie) {
    return InvalidArgument(
        "the KenLM binary is damaged, or not in format 5 for a little-endian "
        "machine; run a current build_binary on its ARPA file");
  }
  if (!file[kHasWordsAt]) {
    return InvalidArgument(
        "the KenLM binary does not list its words, as after build_binary -v or "
        "in a DeepSpeech scorer; use the ARPA file that it was made from");
  }
  const int order = static_cast<uint8_t>(file[kOrderAt]);
  if (order < 2 || order > kMaxOrder) {
    return InvalidArgument("the KenLM binary has order ", order,
                           ", but must have one from 2 to ", kMaxOrder);
  }
  header.bytes = kept_.size();
  header.has_rest_costs = type == 1;
  header.is_quantized = type == 3 || type == 5;
  header.has_short_pointers = type >= 4;
  header.buckets_per_entry = Load<float>(file + kMultiplierAt);
  for (int n = 0; n < order; ++n) {
    header.counts.push_back(Load<uint64_t>(file + kCountsAt + 8 * n));
  }
  if (header.counts[0] >= kAbsent ||
      *std::max_element(header.counts.begin(), header.counts.end()) >
          kMostNgrams ||
      !(header.buckets_per_entry >= 1 && header.buckets_per_entry < 1000)) {
    return Damaged("its header has impossible sizes");
  }
  // The words' own hash table comes first: a version, a count, and the buckets.
  unigrams_start_ = header.bytes + 8 + 12 * BucketCount(header, 1);
  unigrams_end_ =
      unigrams_start_ + (header.counts[0] + 1) * ScoreBytes(header, 1);
  header_ = header;
  return {};
}

Status KenlmReader::Feed(std::string_view bytes) {
  if (!header_) {
    if (!Keep(kCountsAt, &bytes)) return {};
    const uint64_t counts_end =
        kCountsAt + 8 * static_cast<uint8_t>(kept_[kOrderAt]);
    if (!Keep((counts_end + 7) / 8 * 8, &bytes)) return {};
    CTC_RETURN_IF_ERROR(ReadHeader());
  }
  if (!header_->is_trie) {
    if (!Keep(unigrams_end_, &bytes)) return {};
    CTC_RETURN_IF_ERROR(ReadBuckets(&bytes));
  }
  Keep(kept_.size() + bytes.size(), &bytes);
  return {};
}

Status KenlmReader::AddBucket(const char* bucket) {
  // A key of 0 marks an empty bucket.
  const uint64_t key = Load<uint64_t>(bucket);
  if (key == 0) return {};
  const float backoff =
      order_ < header_->order() ? Load<float>(bucket + 12) : 0;
  NgramScores scores;
  CTC_RETURN_IF_ERROR(
      kenlm::ConvertScores(Load<float>(bucket + 8), backoff, &scores));
  builder_.AddKey(KenlmKeys::Stored(key), order_, scores);
  ++entries_read_;
  return {};
}

Status KenlmReader::ReadBuckets(std::string_view* bytes) {
  for (; order_ <= header_->order(); ++order_) {
    const size_t size = 8 + ScoreBytes(*header_, order_);
    for (const uint64_t count = BucketCount(*header_, order_);
         buckets_read_ < count; ++buckets_read_) {
      const std::string_view more =
          bytes->substr(0, size - unfinished_bucket_.size());
      bytes->remove_prefix(more.size());
      if (more.size() < size && (unfinished_bucket_ += more).size() < size)
        return {};
      CTC_RETURN_IF_ERROR(AddBucket(
          more.size() == size ? more.data() : unfinished_bucket_.data()));
      unfinished_bucket_.clear();
    }
    // There can be more: KenLM adds the shorter n-grams that pruning left out.
    if (entries_read_ < header_->counts[order_ - 1]) {
      return Damaged("it has fewer n-grams than it counts");
    }
    buckets_read_ = entries_read_ = 0;
  }
  return {};
}

Status KenlmReader::FinishProbing() {
  if (order_ <= header_->order()) return Truncated();
  const uint32_t words = Load<uint32_t>(&kept_[header_->bytes + 4]);
  if (words > header_->counts[0] + 1)
    return Damaged("it has two counts of its words");
  std::vector<uint32_t> numbers;
  CTC_RETURN_IF_ERROR(kenlm::AddWords(
      kept().substr(unigrams_end_), words, &kept_[unigrams_start_],
      ScoreBytes(*header_, 1), &builder_, &numbers));
  const auto place_of = [&](uint32_t mark) {
    const auto found = std::find(numbers.begin(), numbers.end(), mark);
    return found == numbers.end()
               ? kAbsent
               : static_cast<uint32_t>(found - numbers.begin());
  };
  builder_.SetOrigin({ModelUnit::kUnknown,
                      /*has_kenlm_keys=*/true,
                      {place_of(kSentenceStart), place_of(kSentenceEnd)}},
                     {});
  return {};
}

Status KenlmReader::Finish(uint64_t* bytes) {
  if (!header_) return Truncated();
  CTC_RETURN_IF_ERROR(header_->is_trie
                          ? kenlm::ReadTrie(*header_, kept(), &builder_)
                          : FinishProbing());
  kept_.Free();
  if (builder_.Plan(header_->order(), bytes).ok()) return {};
  return Damaged("it has an n-gram twice");
}

}  // namespace tf_ctc::ngram
