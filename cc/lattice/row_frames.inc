// The labels and per-frame normalisers of one row, in the form that both the
// loss and the alignment use.
//
// Position u is a pair of lattice states: the blank before label u, and label
// u. With L labels, position L has only the closing blank. A tile is as many
// consecutive frames as a vector has lanes. A slot is a class that the row
// uses; see SlotCount in cc/core/loss_problem.h.
//
// The sweeps put positions in the lanes of a vector. Work that is done per
// class puts the frames of a tile in the lanes instead. A transpose converts
// between the two forms without any gather.
//
// target.inc compiles this file once per instruction set. It needs vector.inc.

// Frames with up to this many classes are transposed whole.
inline constexpr int64_t kFewClasses = 128;

template <class Real>
struct RowFrames {
  using V = Vec<Real>;
  static constexpr int kWidth = kLanes<Real>;

  RowFrames(const RowShape& row_shape, Arena* arena)
      : shape(row_shape),
        tiles(DivideUp(shape.frames, kWidth)),
        // A row with more labels than frames never reaches the sweeps.
        vectors(std::min(shape.labels, shape.frames) / kWidth + 1),
        slots(shape.slots_are_classes ? shape.classes : shape.labels + 1),
        slot_classes(arena->Take<int32_t>(slots)),
        class_slots(arena->Take<int32_t>(shape.classes)),
        position_slots(arena->Take<int32_t>(vectors * kWidth)),
        can_skip(arena->Take<Signed<V>>(vectors)),
        peaks(arena->Take<V>(tiles)),
        sums(arena->Take<V>(tiles)) {}

  // How many frames RowEmissions converts at once.
  int ScratchFrames() const {
    return shape.classes <= kFewClasses ? kWidth : 1;
  }

  int FramesIn(int64_t tile) const {
    return std::min<int64_t>(kWidth, shape.frames - tile * kWidth);
  }

  // A tile's band is the range of position vectors that a complete path can
  // touch in the tile or in the frame on either side. The sweeps skip the rest.
  int64_t BandBegin(int64_t tile) const {
    const int64_t frames_left = shape.frames - tile * kWidth;
    return std::max<int64_t>(0, shape.labels - frames_left - 1) / kWidth;
  }
  int64_t BandEnd(int64_t tile) const { return std::min(vectors, tile + 2); }

  void MapLabels(const int32_t* labels, int32_t blank, bool merge_repeated) {
    const int64_t count = shape.labels;
    if (shape.slots_are_classes) {
      for (int32_t c = 0; c < slots; ++c) {
        slot_classes[c] = class_slots[c] = c;
      }
    } else {
      slot_classes[0] = blank;
      std::copy_n(labels, count, slot_classes + 1);
      for (int32_t s = count; s >= 0; --s) class_slots[slot_classes[s]] = s;
    }
    blank_slot = class_slots[blank];
    for (int64_t u = 0; u < vectors * kWidth; ++u) {
      const bool real = u < count;
      const bool repeat = real && u > 0 && labels[u] == labels[u - 1];
      position_slots[u] = real ? class_slots[labels[u]] : slots;
      can_skip[u / kWidth][u % kWidth] = repeat && merge_repeated ? 0 : -1;
    }
  }

  // The sum over the frames of log(sum) + `peak_sign` * peak. NaN if the row
  // has bad values.
  double LogNormalizer(int peak_sign) const {
    double logarithm = 0;
    double product = 1;
    for (int64_t frame = 0; frame < shape.frames; ++frame) {
      product *= reinterpret_cast<const Real*>(sums)[frame];
      if (product > 1e250) logarithm += std::log(std::exchange(product, 1));
    }
    for (int64_t frame = 0; peak_sign != 0 && frame < shape.frames; ++frame) {
      logarithm += peak_sign * reinterpret_cast<const Real*>(peaks)[frame];
    }
    return logarithm + std::log(product);
  }

  RowShape shape;
  int64_t tiles;
  // The number of vectors that the positions fill.
  int64_t vectors;
  // Emission tables have one extra slot at this index. It has probability 0,
  // and serves the positions without a label.
  int64_t slots;
  int32_t blank_slot = 0;
  int32_t* slot_classes;
  int32_t* class_slots;  // Valid only for the classes in a slot.
  int32_t* position_slots;
  Signed<V>* can_skip;  // Whether label u may follow label u - 1 directly.
  // Both are [tiles], with a frame in each lane. See SavedState::normalizers.
  V* peaks;
  V* sums;
};
