// The stored form of language models, lexicons and decoders: sections of bytes
// behind a header. docs/architecture.md describes it.
#ifndef CC_NGRAM_TABLES_H_
#define CC_NGRAM_TABLES_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "cc/core/status.h"

namespace tf_ctc::ngram {

// The first eight bytes: "CTCNGRAM", "CTCWORDS" and "CTCDECOD".
enum class TableKind : uint64_t {
  kLanguageModel = 0x4d4152474e435443,
  kLexicon = 0x5344524f57435443,
  kDecoder = 0x444f434544435443,
};

// The checksum catches damage. Since it takes a pass over all bytes, callers
// remember its verdict, and no lookup relies on it to stay in bounds.
Status VerifyTables(std::string_view bytes, TableKind kind);

struct Tables {
  // Reads the header alone.
  static Status Open(std::string_view bytes, TableKind kind, Tables* tables);

  uint64_t version = 0;
  uint64_t checksum = 0;
  std::vector<std::string_view> sections;
};

Status DamagedTables(TableKind kind, const char* cause);

// Lays sections of known sizes out in the caller's memory.
class TableWriter {
 public:
  TableWriter(TableKind kind, uint64_t version,
              const std::vector<uint64_t>& section_bytes);

  uint64_t bytes() const { return bytes_; }

  // `memory` has `bytes()` bytes, and is aligned for int64.
  void Begin(void* memory);
  char* section(size_t index) const;
  void Copy(size_t index, std::string_view bytes) const;
  void End() const;

 private:
  std::vector<uint64_t> header_;
  uint64_t bytes_;
  char* memory_ = nullptr;
};

// Builds small tables in one go.
std::vector<int64_t> PackTables(TableKind kind, uint64_t version,
                                const std::vector<std::string_view>& sections);

// Recomputes the checksum, as End does.
void SealTables(void* memory, uint64_t bytes);

}  // namespace tf_ctc::ngram

#endif  // CC_NGRAM_TABLES_H_
