#include "cc/tf/row_settings.h"

#include <algorithm>

#include "cc/core/emissions.h"

namespace tf_ctc {

Status StoredSettings::ReadReleased(
    const std::vector<std::string_view>& strings, Span<float> boosts) {
  const auto end_row = [](auto* setting) {
    if (setting->splits.empty()) setting->splits.push_back(0);
    setting->splits.push_back(setting->entries.size());
  };
  std::vector<std::string_view> phrases;
  for (const std::string_view text : strings) {
    const std::string_view first = text.substr(0, 1);
    if (first != "\x1d" && first != "\x1f") {
      phrases.push_back(text);
      continue;
    }
    patterns.entries.push_back(text.substr(1));
    if (first == "\x1f") end_row(&patterns);
  }
  std::vector<decoder::Hotword> listed;
  CTC_RETURN_IF_ERROR(ListHotwords(phrases, boosts, &listed));
  for (const decoder::Hotword& hotword : listed) {
    hotword.phrase == "\x1e" ? end_row(&hotwords)
                             : hotwords.entries.push_back(hotword);
  }
  return {};
}

template <class Entry, class T, class Compile>
Status RowSettings::BuildEach(const StoredSetting<Entry>& stored,
                              ByRow<T>* built, Compile compile) {
  built->differs = !stored.splits.empty();
  const int64_t count = stored.entries.size();
  const std::vector<int64_t> splits =
      built->differs ? stored.splits : std::vector<int64_t>{0, count};
  if (splits.front() != 0 || splits.back() != count ||
      !std::is_sorted(splits.begin(), splits.end()))
    return InvalidArgument("the state's splits do not fit its ", count,
                           " hotwords or patterns");
  for (size_t row = 0; row + 1 < splits.size(); ++row) {
    const auto first = stored.entries.begin();
    CTC_RETURN_IF_ERROR(InRow(
        row, splits.size() - 1,
        compile(
            std::vector<Entry>(first + splits[row], first + splits[row + 1]),
            &built->values.emplace_back())));
  }
  return {};
}

Status RowSettings::Build(const StoredSettings& stored,
                          const decoder::Decoder& decoder,
                          std::vector<std::string_view>* skipped) {
  classes_ = decoder.classes;
  CTC_RETURN_IF_ERROR(BuildEach(
      stored.patterns, &patterns_, [&](const auto& sources, auto* pattern) {
        decoder::Decoder copy = decoder;
        if (sources.size() > 1)
          return InvalidArgument("a row cannot have several patterns");
        if (!sources.empty()) CTC_RETURN_IF_ERROR(copy.SetPattern(sources[0]));
        *pattern = copy.pattern;
        return copy.Check();
      }));
  return BuildEach(stored.hotwords, &hotwords_,
                   [&](const auto& phrases, auto* hotwords) {
                     decoder::Decoder copy = decoder;
                     const Status status = copy.SetHotwords(phrases, skipped);
                     *hotwords = copy.hotwords;
                     return status;
                   });
}

Status RowSettings::Apply(const decoder::Decoder& common, size_t rows,
                          std::vector<decoder::Decoder>* decoders) const {
  decoders->assign(hotwords_.differs || patterns_.differs ? rows : 1, common);
  const auto apply = [&](const char* name, const auto& setting, auto member) {
    if (setting.differs && setting.values.size() != rows)
      return InvalidArgument("there are ", name, " for ", setting.values.size(),
                             " rows, but the batch size is ", rows);
    for (size_t row = 0; row < decoders->size(); ++row)
      (*decoders)[row].*member = setting.values[setting.differs ? row : 0];
    return Status();
  };
  CTC_RETURN_IF_ERROR(
      apply("hotwords", hotwords_, &decoder::Decoder::hotwords));
  return apply("patterns", patterns_, &decoder::Decoder::pattern);
}

}  // namespace tf_ctc
