// Finds the classes that a lexicon or a hotword asks for after some text.
//
// The search skips unlikely classes, but a lexicon may allow nothing else, and
// a boost may outweigh their cost. Trying every class would be slow with
// thousands of them, so the tries of the tokens and of the guide are walked
// side by side.
#ifndef CC_DECODER_GUIDED_CLASSES_H_
#define CC_DECODER_GUIDED_CLASSES_H_

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "cc/decoder/frame.h"
#include "cc/decoder/text_graph.h"

namespace tf_ctc::decoder {

class GuidedClasses {
 public:
  // The scorer must outlive its use here.
  void Reset(const Scorer& scorer);

  // Call this for each frame. Only classes that score below `ceiling` are
  // wanted, since the search tries the others anyway.
  void BeginFrame(const Frame& frame, double ceiling);

  // These append classes that score at least `floor`. A class may come twice,
  // and the scorer may still refuse it.
  void AppendForLexicon(const TextGraph& graph, int32_t node, double floor,
                        std::vector<int32_t>* classes);
  void AppendForHotwords(const TextGraph& graph, int32_t node, double floor,
                         std::vector<int32_t>* classes);

 private:
  enum class Guide { kLexicon, kLexiconAfterSpace, kHotwords };

  struct List {
    std::vector<int32_t> all;
    // The best of them in one frame, of those that score at least `floor`.
    std::vector<int32_t> best;
    int64_t frame = -1;
    double floor = 0;
  };

  void Fill(Guide guide, uint32_t guide_node,
            std::vector<int32_t>* classes) const;
  void Append(Guide guide, uint32_t guide_node, double floor,
              std::vector<int32_t>* classes);

  const Scorer* scorer_ = nullptr;
  uint64_t fingerprint_ = 0;  // Of all that the lists depend on.
  std::unordered_map<uint64_t, List> lists_;
  const Frame* frame_ = nullptr;
  int64_t frame_number_ = 0;
  double ceiling_ = 0;
};

}  // namespace tf_ctc::decoder

#endif  // CC_DECODER_GUIDED_CLASSES_H_
