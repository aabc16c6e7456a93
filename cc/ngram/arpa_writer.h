// Writes a model as ARPA text.
#ifndef CC_NGRAM_ARPA_WRITER_H_
#define CC_NGRAM_ARPA_WRITER_H_

#include <string>

#include "cc/ngram/ngram_lister.h"

namespace tf_ctc::ngram {

class ArpaWriter {
 public:
  // The model's tables must outlive the writer.
  explicit ArpaWriter(const NgramModel& model)
      : model_(model), lister_(model) {}

  // Replaces `text` with the next piece of the file, which is empty at the end.
  Status Next(std::string* text);

 private:
  void AppendCounts(std::string* text) const;
  void AppendLine(const NgramLister::Ngram& ngram, std::string* text) const;

  const NgramModel model_;
  NgramLister lister_;
  int order_ = 0;  // Of the section that is being written.
};

}  // namespace tf_ctc::ngram

#endif  // CC_NGRAM_ARPA_WRITER_H_
