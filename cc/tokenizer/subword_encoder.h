// Cuts text into subwords as SentencePiece and Hugging Face's tokenizers do.
#ifndef CC_TOKENIZER_SUBWORD_ENCODER_H_
#define CC_TOKENIZER_SUBWORD_ENCODER_H_

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "cc/core/status.h"
#include "cc/core/trie.h"
#include "cc/tokenizer/character_map.h"
#include "cc/tokenizer/cutting.h"

namespace tf_ctc {

enum class PieceRole : int32_t {
  kPlain,
  kByte,   // Stands in for a byte of a character that no plain piece has.
  kWhole,  // Is taken wherever the text has it, and never merged with another.
};

struct SubwordOptions {
  // Byte-pair encoding (BPE; Sennrich et al., 2016) merges the best pair of
  // neighbours until none is left. The unigram model (Kudo, 2018) takes the
  // pieces whose scores have the highest sum.
  bool is_unigram = false;
  int32_t unknown_id = -1;  // If negative, an unknown character is an error.
  bool marks_first_word = true;  // Whether a text starts with a word boundary.
  bool fuses_unknown = true;  // Whether a run of unknown characters is one id.
  // SentencePiece sums in float32 and Hugging Face in float64, which decides
  // between segmentations that would otherwise tie.
  bool sums_in_float32 = true;
  Cutting cutting = {};
};

// The first three have an entry for each class.
struct SubwordPieces {
  // A space is a word boundary. A class with an empty spelling is never used.
  std::vector<std::string_view> spellings;
  const int32_t* roles;  // Each is a PieceRole.
  const double* scores;
  // Pairs of classes, best first. If there are none, BPE may merge any pair
  // that spells a piece, and that piece's score ranks the pair.
  std::vector<std::array<int32_t, 2>> merges;
  std::string_view character_map;  // It is applied before anything else.
};

class SubwordEncoder {
 public:
  // The classes in `pieces.merges` must exist. Nothing of `pieces` is kept.
  SubwordEncoder(const SubwordPieces& pieces, const SubwordOptions& options);
  SubwordEncoder(const SubwordEncoder&) = delete;

  // A run of white space counts as one word boundary.
  Status Encode(std::string_view text, EncodedLabels* labels) const;

  // Cuts one part of a text that TextSteps has prepared.
  Status EncodePart(std::string_view part, EncodedLabels* labels) const;

 private:
  // A stretch of the text. Its id is negative for an unknown character.
  struct Symbol {
    size_t start, end;
    int32_t id;
  };

  struct Merge {
    double score;
    int32_t result;
  };

  struct Scratch;

  int32_t Find(std::string_view spelling) const;
  void AddMerge(const SubwordPieces& pieces, int32_t left, int32_t right,
                double score);
  Symbol FirstSymbol(std::string_view text, size_t start) const;
  std::string Normalize(std::string_view text) const;
  Status Cut(std::string_view part, Scratch* scratch,
             EncodedLabels* labels) const;
  void MergePairs(std::string_view text, Scratch* scratch) const;
  void FindLikeliest(std::string_view text, Scratch* scratch) const;

  const SubwordOptions options_;
  const CharacterMap character_map_;
  TrieArrays arrays_;
  Trie trie_;
  std::vector<double> scores_;
  std::vector<bool> is_whole_;
  bool has_whole_pieces_ = false;
  bool has_pieces_across_words_ = false;
  double unknown_score_ = 0;
  std::array<int32_t, 256> byte_ids_;
  std::unordered_map<uint64_t, Merge> merges_;  // By the two classes.
};

}  // namespace tf_ctc

#endif  // CC_TOKENIZER_SUBWORD_ENCODER_H_
