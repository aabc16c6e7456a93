#include "cc/decoder/pattern.h"

#include <algorithm>
#include <optional>
#include <queue>
#include <utility>

#include "cc/core/hash.h"
#include "cc/unicode/utf8.h"

namespace tf_ctc::decoder {
namespace {

constexpr size_t kLongestSource = 1 << 24;
constexpr size_t kQuotedBytes = 60;

// Where a text stands after some tokens. Spaces at either end of a text, and
// repeated ones, are dropped, so a space counts only once a letter follows it.
struct Place {
  enum Spacing { kNoText, kAfterLetter, kAfterSpace };

  uint64_t Key() const { return uint64_t(state) << 32 | bytes << 2 | spacing; }

  int32_t state;  // In the CharacterAutomaton.
  Spacing spacing;
  int32_t bytes;  // The node in the ByteTree of an unfinished character.
};

// Takes the character automaton through whole tokens. It reads a token as
// units, which are the groups of its characters and its stray bytes. Tokens
// with the same units share a symbol, and a trie of the units finds those that
// fit.
class TokenWalker {
 public:
  TokenWalker(const LetterGroups& groups, const CharacterAutomaton& automaton,
              PatternBudget* budget)
      : groups_(groups),
        automaton_(automaton),
        budget_(budget),
        space_(groups.Of(' ')),
        is_written_(groups.size()) {}

  void AddClass(int32_t c, std::string_view spelling,
                std::vector<Pattern::Symbol>* symbols,
                std::vector<int32_t>* symbol_of) {
    int32_t node = 0;
    ForEachCharacter(spelling, [&](Character character, std::string_view) {
      int32_t unit = UnitOfByte(character.code);
      if (character.valid) {
        is_written_[unit = groups_.Of(character.code)] = true;
      } else if (!byte_tree_) {
        byte_tree_.emplace(groups_, budget_);
        for (const auto& [group, ways] : (*byte_tree_)[0].ways_to)
          is_written_[group] = true;
      }
      trie_[node].is_leaf = false;
      const auto [child, is_new] =
          children_.try_emplace(uint64_t(node) << 32 | unit, trie_.size());
      if (is_new) trie_.emplace_back();
      node = child->second;
    });
    int32_t& symbol = trie_[node].symbol;
    if (symbol < 0) {
      symbol = symbols->size();
      symbols->push_back(
          {{}, spelling.find_first_not_of(' ') != spelling.npos});
    }
    (*symbols)[symbol].classes.push_back(c);
    symbol_of->push_back(symbol);
  }

  bool Writes(int32_t group) const { return is_written_[group]; }

  // Calls `visit(symbol, place after it)` for each token that fits.
  template <class Visit>
  void Walk(int32_t node, const Place& place, const Visit& visit) const {
    if (trie_[node].symbol >= 0) visit(trie_[node].symbol, place);
    if (trie_[node].is_leaf) return;
    ForEachUnit(place, [&](int32_t unit, const Place& next) {
      budget_->Spend(1);
      const auto child = children_.find(uint64_t(node) << 32 | unit);
      if (child != children_.end()) Walk(child->second, next, visit);
    });
  }

 private:
  struct TrieNode {
    int32_t symbol = -1;
    bool is_leaf = true;
  };

  int32_t UnitOfByte(uint32_t byte) const { return groups_.size() + byte; }

  template <class Visit>
  void ForEachUnit(const Place& place, const Visit& visit) const {
    const Transitions& transitions = automaton_.transitions;
    const bool is_whole = place.bytes == ByteTree::kRoot;
    if (is_whole) {
      visit(space_, {place.state,
                     place.spacing ? Place::kAfterSpace : Place::kNoText, 0});
    }
    const int32_t state = place.spacing == Place::kAfterSpace
                              ? transitions.Next(place.state, space_)
                              : place.state;
    if (state == Transitions::kNowhere) return;
    const ByteTree::Node* const node =
        byte_tree_ ? &(*byte_tree_)[place.bytes] : nullptr;
    uint64_t ways = 0;
    budget_->Spend(is_whole ? 0 : transitions.From(state).size());
    for (const auto [group, to] : transitions.From(state)) {
      if (is_whole && group != space_)
        visit(group, {to, Place::kAfterLetter, 0});
      if (node && node->ways_to.count(group)) ways |= node->ways_to.at(group);
    }
    for (; ways; ways &= ways - 1) {
      const int bits = __builtin_ctzll(ways);
      const int32_t child = node->children[bits];
      visit(UnitOfByte((is_whole ? 0xc0 : 0x80) | bits),
            node->is_last
                ? Place{transitions.Next(state, child), Place::kAfterLetter, 0}
                : Place{state, Place::kAfterLetter, child});
    }
  }

  const LetterGroups& groups_;
  const CharacterAutomaton& automaton_;
  PatternBudget* const budget_;
  const int32_t space_;
  std::vector<bool> is_written_;  // By group.
  std::optional<ByteTree> byte_tree_;
  std::vector<TrieNode> trie_ = {{}};
  std::unordered_map<uint64_t, int32_t> children_;
};

// Numbers all the places that tokens can reach.
Transitions Explore(const TokenWalker& walker,
                    const CharacterAutomaton& automaton,
                    std::vector<bool>* accepts) {
  std::vector<Place> places = {{0, Place::kNoText, 0}};
  std::unordered_map<uint64_t, int32_t> numbers = {{places[0].Key(), 0}};
  Transitions transitions;
  std::vector<std::pair<int32_t, int32_t>> edges;
  for (size_t number = 0; number < places.size(); ++number) {
    const Place place = places[number];
    accepts->push_back(!place.bytes && automaton.accepts[place.state]);
    edges.clear();
    walker.Walk(0, place, [&](int32_t symbol, const Place& next) {
      const auto [entry, is_new] =
          numbers.try_emplace(next.Key(), places.size());
      if (is_new) places.push_back(next);
      edges.emplace_back(symbol, entry->second);
    });
    std::sort(edges.begin(), edges.end());
    for (const auto& [symbol, to] : edges) transitions.Add({symbol, to});
    transitions.EndState();
  }
  return transitions;
}

Status CannotBeWritten(const Regex& regex, const LetterGroups& groups,
                       const TokenWalker& walker) {
  const char* const start =
      "the vocabulary cannot write any text that matches: ";
  for (size_t set = 0; set < regex.sets.size(); ++set) {
    if (std::none_of(groups.In(set).begin(), groups.In(set).end(),
                     [&](int32_t group) { return walker.Writes(group); }))
      return InvalidArgument(start, "no token spells '", regex.set_sources[set],
                             "'");
  }
  return InvalidArgument(start,
                         "a text consists of whole tokens, and has no space at "
                         "either end and never two in a row");
}

}  // namespace

Status Pattern::Compile(std::string_view source, const Spellings& spellings,
                        Pattern* pattern) try {
  if (source.size() > kLongestSource)
    throw InvalidArgument("it has more than ", kLongestSource, " bytes");
  PatternBudget budget(source);
  const Regex regex = ParseRegex(source, &budget);
  const LetterGroups groups(regex.sets, &budget);
  const CharacterAutomaton automaton(regex, groups, &budget);
  TokenWalker walker(groups, automaton, &budget);
  for (size_t c = 0; c < spellings.size(); ++c)
    walker.AddClass(c, spellings[c], &pattern->symbols_, &pattern->symbol_of_);
  std::vector<bool> accepts;
  const Transitions all = Explore(walker, automaton, &accepts);
  pattern->FindDistances(all, accepts);
  if (!pattern->Has(kStart)) throw CannotBeWritten(regex, groups, walker);
  for (int32_t position = 0; position < all.states(); ++position) {
    for (const Transitions::Edge& edge : all.From(position)) {
      if (pattern->Has(edge.to)) pattern->transitions_.Add(edge);
    }
    pattern->transitions_.EndState();
  }
  pattern->fingerprint_ = HashBytes(source);
  return {};
} catch (const Status& refusal) {
  return InvalidArgument("the pattern '",
                         ToValidUtf8(source.substr(0, kQuotedBytes)),
                         source.size() > kQuotedBytes ? "..." : "",
                         "' cannot be used: ", refusal.message);
}

// This is Dijkstra's algorithm, backwards from the matches. A token costs one
// frame, and one more for a blank if the next token has to be the same.
void Pattern::FindDistances(const Transitions& all,
                            const std::vector<bool>& accepts) {
  std::vector<std::vector<Transitions::Edge>> backwards(all.states());
  using Entry = std::pair<int32_t, int32_t>;  // Frames and a position.
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> open;
  distances_.resize(all.states());
  for (int32_t position = 0; position < all.states(); ++position) {
    for (const auto [symbol, to] : all.From(position)) {
      if (to != position) backwards[to].push_back({symbol, position});
    }
    if (accepts[position])
      open.emplace(distances_[position].frames = 0, position);
  }
  for (; !open.empty(); open.pop()) {
    const auto [frames, position] = open.top();
    if (frames != distances_[position].frames) continue;
    for (const auto [symbol, from] : backwards[position]) {
      // Three classes of a symbol show whether there is a choice.
      const std::vector<int32_t>& classes = symbols_[symbol].classes;
      for (size_t i = 0; i < std::min<size_t>(classes.size(), 3); ++i) {
        const Distance way = {1 + FramesToEnd(position, classes[i]),
                              classes[i]};
        Distance& known = distances_[from];
        if (known.frames < 0 || way.frames < known.frames) {
          known = way;
          open.emplace(way.frames, from);
        } else if (way.frames == known.frames &&
                   way.only_class != known.only_class) {
          known.only_class = kNoClass;
        }
      }
    }
  }
}

Status PatternCache::Get(std::string_view source, const Spellings& spellings,
                         std::shared_ptr<const Pattern>* pattern) {
  pattern->reset();
  if (source.empty()) return {};
  const uint64_t key = HashBytes(source);
  auto& [mutex, patterns, positions] = recent_.Get();
  std::unique_lock lock(mutex);
  if (const auto known = patterns.find(key); known != patterns.end()) {
    *pattern = known->second;
    return {};
  }
  lock.unlock();
  const auto made = std::make_shared<Pattern>();
  CTC_RETURN_IF_ERROR(Pattern::Compile(source, spellings, made.get()));
  lock.lock();
  if (patterns.size() >= kMostPatterns || positions > kMostPositions) {
    patterns.clear();
    positions = 0;
  }
  positions += made->transitions().states();
  *pattern = patterns[key] = made;
  return {};
}

}  // namespace tf_ctc::decoder
