#include "scan/group_wave.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "footer/format_names.hpp"
#include "footer/printable.hpp"
#include "parquetry/error.hpp"

namespace parquetry {
namespace {

void add_leaves(std::span<const Field> fields, std::vector<const Field*>& leaves) {
  for (const Field& field : fields) {
    if (field.children.empty()) leaves.push_back(&field);
    add_leaves(field.children, leaves);
  }
}

}  // namespace

std::vector<const Field*> leaf_fields(const Schema& schema) {
  std::vector<const Field*> leaves;
  add_leaves(schema.fields, leaves);
  return leaves;
}

std::vector<uint32_t> leaf_columns(const Schema& schema) {
  std::vector<uint32_t> columns;
  for (const Field* leaf : leaf_fields(schema)) columns.push_back(leaf->column);
  return columns;
}

bool GroupWave::is_partial() const {
  if (groups.empty()) return false;
  return selection.mask != nullptr || selection.begin > groups.front().first_row ||
         selection.end < groups.back().first_row + groups.back().rows;
}

bool GroupWave::is_remote() const {
  return std::ranges::any_of(groups,
                             [](const WaveGroup& group) { return group.input->is_remote(); });
}

bool GroupWave::is_flat(size_t leaf) const {
  const SchemaTree& schema = groups[0].footer->schema;
  return schema.nodes[schema.columns[columns[leaf]]].repetition_level == 0;
}

void GroupWave::count_bytes(uint64_t read, uint64_t decompressed) const {
  if (profile == nullptr) return;
  profile->bytes_read += static_cast<int64_t>(read);
  profile->bytes_decompressed += static_cast<int64_t>(decompressed);
}

std::string GroupWave::chunk_name(size_t group, size_t leaf) const {
  const SchemaTree& schema = groups[group].footer->schema;
  return fmt::format("{}row group {}, column '{}'",
                     names_file ? groups[group].input->name() + ": " : "", groups[group].index,
                     printable(schema.path(schema.columns[columns[leaf]])));
}

void refuse_chunk(std::string_view chunk, Fault fault) {
  throw CorruptFileError(fmt::format("{}: {}", chunk, describe(fault)));
}

void refuse_page(std::string_view chunk, uint64_t page, Fault fault, Encoding encoding) {
  const std::string message = fmt::format("{}, page {}: {}", chunk, page, describe(fault));
  if (fault == Fault::kInt96Range) throw LimitError(message);
  if (fault != Fault::kUnknownEncoding) throw CorruptFileError(message);
  // A data page may have any of these.
  const bool known = encoding >= Encoding::kRle && encoding <= Encoding::kByteStreamSplit;
  throw UnsupportedError(
      fmt::format("{} {}{}", message, name_of(encoding), known ? " in a dictionary page" : ""));
}

}  // namespace parquetry
