#include "cc/ngram/tables.h"

#include <algorithm>
#include <cstring>

#include "cc/core/hash.h"
#include "cc/core/span.h"

namespace tf_ctc::ngram {
namespace {

// The header's words. The offset and size of each section follow.
enum Field { kKind, kVersion, kChecksum, kBytes, kSections, kFields };

constexpr uint64_t kMaxSections = 64;

uint64_t Padded(uint64_t bytes) { return (bytes + 7) / 8 * 8; }

const char* NameOf(TableKind kind) {
  return kind == TableKind::kLexicon   ? "lexicon"
         : kind == TableKind::kDecoder ? "decoder"
                                       : "language model";
}

uint64_t NewestVersion(TableKind kind) {
  return kind == TableKind::kDecoder ? 1 : kind == TableKind::kLexicon ? 4 : 2;
}

uint64_t Checksum(std::string_view bytes) {
  const Span<uint64_t> words(bytes);
  uint64_t lanes[4] = {0, 1, 2, 3};
  size_t i = kBytes;
  for (; i + 4 <= words.size(); i += 4) {
    for (int k = 0; k < 4; ++k) lanes[k] = Mix(lanes[k], words[i + k]);
  }
  uint64_t sum = 0;
  for (; i < words.size(); ++i) sum = Mix(sum, words[i]);
  for (const uint64_t lane : lanes) sum = Mix(sum, lane);
  return sum;
}

}  // namespace

Status DamagedTables(TableKind kind, const char* cause) {
  return InvalidArgument("the ", NameOf(kind),
                         "'s tables are damaged: ", cause);
}

Status Tables::Open(std::string_view bytes, TableKind kind, Tables* tables) {
  const Span<uint64_t> header(bytes);
  if (header.size() < kFields) return DamagedTables(kind, "they are cut short");
  if (header[kKind] == 0 && header[kBytes] == 0) {
    return DamagedTables(kind, "they are zero; were the weights loaded?");
  }
  if (header[kKind] != static_cast<uint64_t>(kind)) {
    return DamagedTables(kind, "they do not start as such tables do");
  }
  if (header[kVersion] - 1 >= NewestVersion(kind)) {
    return InvalidArgument(
        "the ", NameOf(kind), " is stored in format ", header[kVersion],
        ", and this release of tf_ctc_ops reads formats 1 to ",
        NewestVersion(kind), "; upgrade tf_ctc_ops");
  }
  const uint64_t count = header[kSections];
  if (header[kBytes] != bytes.size() || count > kMaxSections ||
      header.size() < kFields + 2 * count) {
    return DamagedTables(kind, "their size is not the one in their header");
  }
  tables->version = header[kVersion];
  tables->checksum = header[kChecksum];
  tables->sections.resize(count);
  for (uint64_t i = 0; i < count; ++i) {
    const uint64_t offset = header[kFields + 2 * i];
    const uint64_t size = header[kFields + 2 * i + 1];
    if (offset > bytes.size() || size > bytes.size() - offset) {
      return DamagedTables(kind, "a section lies outside them");
    }
    tables->sections[i] = bytes.substr(offset, size);
  }
  return {};
}

Status VerifyTables(std::string_view bytes, TableKind kind) {
  Tables tables;
  CTC_RETURN_IF_ERROR(Tables::Open(bytes, kind, &tables));
  if (tables.checksum == Checksum(bytes)) return {};
  return DamagedTables(kind, "their checksum is wrong");
}

TableWriter::TableWriter(TableKind kind, uint64_t version,
                         const std::vector<uint64_t>& section_bytes)
    : header_{static_cast<uint64_t>(kind), version, 0, 0, section_bytes.size()},
      bytes_(8 * (kFields + 2 * section_bytes.size())) {
  for (const uint64_t size : section_bytes) {
    header_.insert(header_.end(), {bytes_, size});
    bytes_ += Padded(size);
  }
  header_[kBytes] = bytes_;
}

void TableWriter::Begin(void* memory) {
  memory_ = static_cast<char*>(memory);
  std::memcpy(memory_, header_.data(), 8 * header_.size());
  for (uint64_t i = 0; i < header_[kSections]; ++i) {
    const uint64_t size = header_[kFields + 2 * i + 1];
    std::memset(section(i) + size, 0, Padded(size) - size);
  }
}

char* TableWriter::section(size_t index) const {
  return memory_ + header_[kFields + 2 * index];
}

void TableWriter::Copy(size_t index, std::string_view bytes) const {
  std::copy(bytes.begin(), bytes.end(), section(index));
}

void TableWriter::End() const { SealTables(memory_, bytes_); }

std::vector<int64_t> PackTables(TableKind kind, uint64_t version,
                                const std::vector<std::string_view>& sections) {
  std::vector<uint64_t> sizes;
  for (const std::string_view section : sections)
    sizes.push_back(section.size());
  TableWriter writer(kind, version, sizes);
  std::vector<int64_t> tables(writer.bytes() / 8);
  writer.Begin(tables.data());
  for (size_t i = 0; i < sections.size(); ++i) writer.Copy(i, sections[i]);
  writer.End();
  return tables;
}

void SealTables(void* memory, uint64_t bytes) {
  char* const start = static_cast<char*>(memory);
  const uint64_t checksum = Checksum({start, size_t(bytes)});
  std::memcpy(start + 8 * kChecksum, &checksum, 8);
}

}  // namespace tf_ctc::ngram
