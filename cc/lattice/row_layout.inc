// Lays out the arrays of one row's sweeps in the workspace. `Number` is Scaled
// or Dual. A block is a run of consecutive tiles: the sweeps keep every frame's
// alpha for one block at a time, and a checkpoint for each of the others.
//
// target.inc compiles this file once per instruction set. It needs vector.inc,
// scaled.inc and row_frames.inc.

// A half-open range of vectors of positions.
struct Band {
  int64_t size() const { return end - begin; }

  int64_t begin, end;
};

// The two states of each position in one vector of positions.
template <class Value>
struct States {
  Value blank;
  Value label;
};

template <class Real, template <class> class Number>
struct Row : RowFrames<Real> {
  using V = Vec<Real>;
  using Value = Number<V>;
  using RowFrames<Real>::kWidth, RowFrames<Real>::shape, RowFrames<Real>::tiles,
      RowFrames<Real>::vectors, RowFrames<Real>::slots;

  // The arrays of one thread.
  struct Scratch {
    Scratch(const Row& row, Arena* arena) {
      const int64_t cells = row.block_tiles * kWidth * row.vectors;
      frames = arena->Take<Real>(row.ScratchFrames() * row.shape.classes);
      slot_sums = arena->Take<V>(row.slots + kWidth);
      alpha = arena->Take<States<Value>>(row.vectors);
      beta = arena->Take<States<Value>>(row.vectors);
      emissions = arena->Take<Value>(cells);
      arrivals = arena->Take<States<Value>>(cells);
    }

    Real* frames;
    V* slot_sums;
    States<Value>* alpha;
    States<Value>* beta;
    // Both are [frames of a block, vectors].
    Value* emissions;         // The emission of each position's label.
    States<Value>* arrivals;  // Alpha before the frame's emission.
  };

  Row(const RowShape& row_shape, Arena* arena)
      : RowFrames<Real>(row_shape, arena) {
    const int64_t tile_bytes = vectors * sizeof(States<Value>) * kWidth * 3 / 2;
    const int64_t least_memory = std::sqrt(tiles * 2 / (3 * kWidth)) + 1;
    block_tiles = std::max(shape.block_bytes / tile_bytes, least_memory);
    // When a team of threads shares the row, each thread needs a few blocks.
    const int64_t wanted = shape.team > 1 ? 4 * shape.team : 1;
    block_tiles = std::max<int64_t>(1, std::min(block_tiles, tiles / wanted));
    blocks = DivideUp(tiles, block_tiles);

    table = arena->Take<Value>(tiles * (slots + 1));
    delay_factors =
        arena->Take<Scaled<Real>>(shape.delayed ? shape.frames + 1 : 0);
    alpha_checkpoints = arena->Take<States<Value>>(blocks * vectors);
    beta_checkpoints =
        arena->Take<States<Value>>(shape.team > 1 ? blocks * vectors : 0);
    Arena measure;
    Scratch(*this, &measure);
    scratch_bytes = measure.used();
    scratches = arena->Take<char>(shape.team * scratch_bytes);
  }

  // If the tiles do not divide evenly, the first block is the short one. That
  // saves work, since a single thread never recomputes the last block.
  int64_t FirstTile(int64_t block) const {
    return std::max<int64_t>(0, tiles - (blocks - block) * block_tiles);
  }

  Scratch ScratchOf(int worker) const {
    Arena arena({scratches + worker * scratch_bytes, scratch_bytes});
    return {*this, &arena};
  }

  Value* TableOf(int64_t tile) const { return table + tile * (slots + 1); }

  int64_t block_tiles;
  int64_t blocks;
  // The emissions, [tiles, slots + 1], with a frame in each lane.
  Value* table;
  // Indexed by frame: the delay penalty's factor for a label that starts there.
  Scaled<Real>* delay_factors;
  // Both are [blocks, vectors]: the states as each sweep enters each block.
  States<Value>* alpha_checkpoints;
  States<Value>* beta_checkpoints;
  char* scratches;
  int64_t scratch_bytes;
};

template <class Real, template <class> class Number>
int64_t RowWorkspaceBytes(const RowShape& shape) {
  Arena measure;
  Row<Real, Number>(shape, &measure);
  return measure.used();
}
