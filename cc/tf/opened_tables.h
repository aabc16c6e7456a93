// Opens the tables in a tensor, checking each buffer's checksum only once.
#ifndef CC_TF_OPENED_TABLES_H_
#define CC_TF_OPENED_TABLES_H_

#include <memory>
#include <mutex>
#include <optional>

#include "cc/decoder/lexicon.h"
#include "cc/ngram/ngram_model.h"
#include "cc/ngram/tables.h"
#include "cc/decoder/word_model.h"
#include "cc/tf/tensor_cache.h"
#include "cc/tf/text_tensors.h"

namespace tf_ctc {

class OpenedModel : public lm::NgramModel {
 public:
  // It is made on first use, since only a search over words needs it.
  const lm::WordModel& word_model() const {
    const std::lock_guard lock(mutex_);
    return word_model_ ? *word_model_ : word_model_.emplace(*this);
  }

 private:
  mutable std::mutex mutex_;
  mutable std::optional<lm::WordModel> word_model_;
};

// `T` is OpenedModel or lm::Lexicon.
template <class T>
absl::Status OpenTables(const tf::Tensor& tables,
                        std::shared_ptr<const T>* opened) {
  constexpr bool is_lexicon = std::is_same_v<T, lm::Lexicon>;
  return ToTf(TensorCache::Get().Find(
      {tables}, 0, opened, [&](std::shared_ptr<const T>* made) {
        CTC_RETURN_IF_ERROR(lm::VerifyTables(
            BytesOf(tables), is_lexicon ? lm::TableKind::kLexicon
                                        : lm::TableKind::kLanguageModel));
        const auto value = std::make_shared<T>();
        *made = value;
        return T::Open(BytesOf(tables), value.get());
      }));
}

}  // namespace tf_ctc

#endif  // CC_TF_OPENED_TABLES_H_
