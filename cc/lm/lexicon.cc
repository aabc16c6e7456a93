#include "cc/lm/lexicon.h"

#include "cc/lm/tables.h"

namespace tf_ctc::lm {

std::vector<int64_t> Lexicon::Build(
    const std::vector<std::string_view>& words) {
  std::vector<TrieWord> entries;
  for (const std::string_view word : words) entries.push_back({word, 0, 0});
  const TrieArrays arrays(entries);
  TableWriter writer(TableKind::kLexicon,
                     {BytesOf(arrays.nodes).size(), arrays.bytes.size()});
  std::vector<int64_t> tables(writer.bytes() / 8);
  writer.Begin(tables.data());
  writer.Copy(0, BytesOf(arrays.nodes));
  writer.Copy(1, BytesOf(arrays.bytes));
  writer.End();
  return tables;
}

Status Lexicon::Open(std::string_view bytes, Lexicon* lexicon) {
  Tables tables;
  CTC_RETURN_IF_ERROR(Tables::Open(bytes, TableKind::kLexicon, &tables));
  if (tables.sections.size() == 2) {
    *lexicon = {Trie(tables.sections[0], tables.sections[1]), tables.checksum};
    if (lexicon->trie.valid()) return {};
  }
  return DamagedTables(TableKind::kLexicon, "their sections do not fit");
}

}  // namespace tf_ctc::lm
