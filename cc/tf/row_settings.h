// The hotwords and the patterns of a stream's state, which may differ by row.
#ifndef CC_TF_ROW_SETTINGS_H_
#define CC_TF_ROW_SETTINGS_H_

#include <memory>
#include <string_view>
#include <vector>

#include "cc/decoder/decoder.h"

namespace tf_ctc {

// A setting as a state's tensors have it.
template <class Entry>
struct StoredSetting {
  std::vector<Entry> entries;
  // The B + 1 row splits of the entries, or none if they hold for all rows.
  std::vector<int64_t> splits;
};

struct StoredSettings {
  // The ops of earlier releases have everything in one list. There, "\x1e" ends
  // each row's hotwords. A pattern for all rows starts with "\x1d", and that of
  // one row with "\x1f". Patterns have no boosts.
  Status ReadReleased(const std::vector<std::string_view>& strings,
                      Span<float> boosts);

  StoredSetting<decoder::Hotword> hotwords;
  // A row has one pattern, or none to keep the decoder's own.
  StoredSetting<std::string_view> patterns;
};

// The settings once they are compiled for a decoder's classes.
class RowSettings {
 public:
  // It lists the hotwords that the tokens cannot spell in `skipped`.
  Status Build(const StoredSettings& stored, const decoder::Decoder& decoder,
               std::vector<std::string_view>* skipped);

  // Gives one decoder for all rows, or one for each.
  Status Apply(const decoder::Decoder& common, size_t rows,
               std::vector<decoder::Decoder>* decoders) const;

 private:
  template <class T>
  struct ByRow {
    bool differs = false;
    std::vector<std::shared_ptr<const T>> values;
  };

  template <class Entry, class T, class Compile>
  static Status BuildEach(const StoredSetting<Entry>& stored, ByRow<T>* built,
                          Compile compile);

  // A cache finds these settings by the classes' address, so this keeps that
  // address from being reused.
  std::shared_ptr<const decoder::Classes> classes_;
  ByRow<decoder::HotwordSet> hotwords_;
  ByRow<decoder::Pattern> patterns_;
};

}  // namespace tf_ctc

#endif  // CC_TF_ROW_SETTINGS_H_
