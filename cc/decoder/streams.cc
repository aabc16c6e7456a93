#include "cc/decoder/streams.h"

#include <algorithm>
#include <cstring>

#include "cc/core/emissions.h"
#include "cc/core/hash.h"
#include "cc/decoder/migrations.h"

namespace tf_ctc::decoder {
namespace {

constexpr uint64_t kMagic = 0x4d414542435443;

static_assert(sizeof(StreamHeader) == 80);

// From format 6 on it covers the version too, which damage could lower.
uint64_t Checksum(std::string_view beam) {
  const uint8_t version = beam[7];
  return HashBytes(beam.substr(16), version < 6 ? 0 : version);
}

}  // namespace

Status DamagedStream() {
  return InvalidArgument("the stream's state is damaged");
}

Status ForeignStream() {
  return InvalidArgument(
      "the stream's state is from a decoder with another vocabulary, language "
      "model, lexicon or beam width");
}

Status OpenStream(const StreamView& stream, StreamHeader* header,
                  std::string_view* body) {
  if (stream.beam.size() < sizeof *header) return DamagedStream();
  *header = Span<StreamHeader>(stream.beam)[0];
  const uint64_t version = header->version();
  if (header->format != (kMagic | version << 56) || version == 0)
    return DamagedStream();
  if (version > kStreamVersion) {
    return InvalidArgument(
        "the stream's state is stored in format ", version,
        ", and this release of tf_ctc_ops reads formats 1 to ", kStreamVersion,
        "; upgrade tf_ctc_ops");
  }
  const uint64_t unit = version == 1 ? kPrefixBytesOfFormat1 : 1;
  *body = stream.beam.substr(sizeof *header);
  if (header->size > body->size() / unit) return DamagedStream();
  *body = body->substr(0, header->size * unit);
  if (header->checksum !=
          Checksum(stream.beam.substr(0, sizeof *header + body->size())) ||
      header->frames > kMaxAxis ||
      header->log_size > stream.history.size() / header->entry_size() ||
      header->log_size > (1u << 30) + (1u << 20) ||
      header->log_size_after_compacting >
          std::min<uint64_t>(header->log_size, 1u << 29)) {
    return DamagedStream();
  }
  return {};
}

StreamUpdate CloseStream(StreamHeader header, std::string_view body,
                         const PathLog& log) {
  header.format = kMagic | kStreamVersion << 56;
  header.log_size = log.size();
  header.log_size_after_compacting = log.size_after_compacting();
  std::string beam(BytesOf(&header, 1));
  SealStream(&beam.append(body));
  return {std::move(beam), log.inherited(), log.added()};
}

void SealStream(std::string* beam) {
  const uint64_t checksum = Checksum(*beam);
  std::memcpy(beam->data() + 8, &checksum, sizeof checksum);
}

}  // namespace tf_ctc::decoder
