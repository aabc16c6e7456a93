// One row's lattice, and where its arrays lie in the workspace.
//
// Position u holds the blank before label u, and label u; position L has only
// the closing blank. The sweeps have positions in the lanes of a vector. Work
// that goes by class has frames in the lanes instead: a tile is one vector of
// frames, and a transpose leads from one form to the other without any gather.

template <class V>
struct States {
  Scaled<V> blank;
  Scaled<V> label;
};

// Frames with up to this many classes are transposed whole.
inline constexpr int64_t kFewClasses = 128;

// The forward variables of a block of tiles are kept, and should stay in the L2
// cache. Recomputing the other blocks from checkpoints is faster than fetching
// them from memory, and bounds the workspace.
inline constexpr int64_t kBlockBytes = 256 << 10;

template <class Real>
struct RowGeometry {
  using V = Vec<Real>;
  static constexpr int kWidth = kLanes<Real>;

  explicit RowGeometry(const RowShape& row_shape)
      : shape(row_shape),
        tiles(DivideUp(shape.frames, kWidth)),
        // A row with more labels than frames never reaches the sweeps.
        vectors(std::min(shape.labels, shape.frames) / kWidth + 1),
        slots(shape.slots_are_classes ? shape.classes : shape.labels + 1) {
    const int64_t checkpoint_bytes = vectors * sizeof(States<V>);
    const int64_t tile_bytes = checkpoint_bytes * kWidth * 3 / 2;
    const int64_t least_memory = std::sqrt(tiles * 2 / (3 * kWidth)) + 1;
    block_tiles = std::max(kBlockBytes / tile_bytes, least_memory);
    // A team needs a few blocks for each thread.
    const int64_t wanted = shape.team > 1 ? 4 * shape.team : 1;
    block_tiles = std::max<int64_t>(1, std::min(block_tiles, tiles / wanted));
    blocks = DivideUp(tiles, block_tiles);
  }

  // The first block is the short one, since the last is never recomputed.
  int64_t FirstTile(int64_t block) const {
    return std::max<int64_t>(0, tiles - (blocks - block) * block_tiles);
  }

  int FramesIn(int64_t tile) const {
    return std::min<int64_t>(kWidth, shape.frames - tile * kWidth);
  }

  // The vectors that a complete path can touch in a tile or next to it.
  int64_t BandBegin(int64_t tile) const {
    const int64_t frames_left = shape.frames - tile * kWidth;
    return std::max<int64_t>(0, shape.labels - frames_left - 1) / kWidth;
  }
  int64_t BandEnd(int64_t tile) const { return std::min(vectors, tile + 2); }

  RowShape shape;
  int64_t tiles;
  int64_t vectors;  // Of positions.
  int64_t slots;    // One more, of probability 0, fills unused positions.
  int64_t block_tiles;
  int64_t blocks;
};

// The arrays of one thread.
template <class Real>
struct Scratch {
  using V = Vec<Real>;

  Scratch(const RowGeometry<Real>& row, Arena* arena) {
    const int64_t cells = row.block_tiles * kLanes<Real> * row.vectors;
    const int64_t classes = row.shape.classes;
    frames = arena->Take<Real>(classes <= kFewClasses ? kLanes<Real> * classes
                                                      : classes);
    slot_sums = arena->Take<V>(row.slots + kLanes<Real>);
    alpha = arena->Take<States<V>>(row.vectors);
    beta = arena->Take<States<V>>(row.vectors);
    emissions = arena->Take<Scaled<V>>(cells);
    arrivals = arena->Take<States<V>>(cells);
  }

  Real* frames;
  V* slot_sums;
  States<V>* alpha;
  States<V>* beta;
  // Both are [frames of a block, vectors].
  Scaled<V>* emissions;  // Of each position's label.
  States<V>* arrivals;   // Alpha before the frame's emission.
};

template <class Real>
struct Row : RowGeometry<Real> {
  using V = Vec<Real>;

  Row(const RowShape& shape, Arena* arena) : RowGeometry<Real>(shape) {
    const int64_t checkpoints = this->blocks * this->vectors;
    slot_classes = arena->Take<int32_t>(this->slots);
    class_slots = arena->Take<int32_t>(shape.classes);
    position_slots = arena->Take<int32_t>(this->vectors * kLanes<Real>);
    can_skip = arena->Take<Signed<V>>(this->vectors);
    peaks = arena->Take<V>(this->tiles);
    sums = arena->Take<V>(this->tiles);
    table = arena->Take<Scaled<V>>(this->tiles * (this->slots + 1));
    alpha_checkpoints = arena->Take<States<V>>(checkpoints);
    beta_checkpoints = arena->Take<States<V>>(shape.team > 1 ? checkpoints : 0);
    Arena measure;
    Scratch<Real>(*this, &measure);
    scratch_bytes = measure.used();
    scratches = arena->Take<char>(shape.team * scratch_bytes);
  }

  Scratch<Real> ScratchOf(int worker) const {
    Arena arena(scratches + worker * scratch_bytes);
    return {*this, &arena};
  }

  Scaled<V>* TableOf(int64_t tile) const {
    return table + tile * (this->slots + 1);
  }

  void MapLabels(const int32_t* labels, int32_t blank, bool merge_repeated) {
    const int64_t count = this->shape.labels;
    if (this->shape.slots_are_classes) {
      for (int32_t c = 0; c < this->slots; ++c) {
        slot_classes[c] = class_slots[c] = c;
      }
    } else {
      slot_classes[0] = blank;
      std::copy_n(labels, count, slot_classes + 1);
      for (int32_t s = count; s >= 0; --s) class_slots[slot_classes[s]] = s;
    }
    blank_slot = class_slots[blank];
    for (int64_t u = 0; u < this->vectors * kLanes<Real>; ++u) {
      const bool real = u < count;
      const bool repeat = real && u > 0 && labels[u] == labels[u - 1];
      position_slots[u] = real ? class_slots[labels[u]] : this->slots;
      can_skip[u / kLanes<Real>][u % kLanes<Real>] =
          repeat && merge_repeated ? 0 : -1;
    }
  }

  int32_t blank_slot = 0;
  int32_t* slot_classes;
  int32_t* class_slots;  // Set only for the row's own classes.
  int32_t* position_slots;
  Signed<V>* can_skip;  // Whether label u may follow label u - 1 directly.
  V* peaks;             // [tiles], as in SavedState::normalizers.
  V* sums;
  Scaled<V>* table;              // [tiles, slots + 1] emissions.
  States<V>* alpha_checkpoints;  // [blocks, vectors], on entering each block.
  States<V>* beta_checkpoints;
  char* scratches;
  int64_t scratch_bytes;
};

template <class Real>
int64_t RowWorkspaceBytes(const RowShape& shape) {
  Arena measure;
  Row<Real>(shape, &measure);
  return measure.used();
}
