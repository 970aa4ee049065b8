#include "format/footer.hpp"

#include <fmt/format.h>

#include <cstring>
#include <span>

#include "base/host_memory.hpp"
#include "format/geospatial.hpp"
#include "format/thrift.hpp"
#include "parquetry/error.hpp"

namespace parquetry {
namespace {

static_assert(kMaxFooterBytes <= ThriftReader::kMaxSize);

void read_key_values(ThriftReader& reader, Footer& footer) {
  // Views here, and strings in each copy of the Arrow schema.
  constexpr size_t kHeapPerPair = 256;
  const uint32_t count = reader.list(Wire::kStruct);
  expect_heap_growth(kHeapPerPair * (footer.key_values.size() + count));
  for (uint32_t left = count; left != 0 && !reader.failed(); --left) {
    std::optional<std::string_view> key;
    std::string_view value;
    for (ThriftField field; reader.next(field);) {
      if (field.tag() == tag(1, Wire::kBinary)) {
        key = reader.text();
      } else if (field.tag() == tag(2, Wire::kBinary)) {
        value = reader.text();
      } else {
        reader.skip(field.type);
      }
    }
    if (key) {
      footer.key_values.emplace_back(*key, value);
    } else {
      reader.fail();
    }
  }
}

/// Where a failed reader stopped, in the words of an error.
std::string describe_place(const ThriftField& field, const Footer& footer) {
  if (field.id == 2) return ", in the schema";
  if (field.id == 4) return fmt::format(", in row group {}", footer.row_groups.size());
  return field.id == 5 ? ", in the key-value metadata" : "";
}

void read_file_metadata(std::span<const uint8_t> bytes, Footer& footer) {
  ThriftReader reader(bytes.data(), bytes.size());
  bool has_row_groups = false;
  std::string place;
  for (ThriftField field; reader.next(field);) {
    switch (field.tag()) {
      case tag(2, Wire::kList):
        footer.schema = read_schema_tree(reader);
        break;
      case tag(4, Wire::kList):
        if (std::exchange(has_row_groups, true)) reader.fail();
        footer.row_groups = read_row_groups(reader);
        break;
      case tag(5, Wire::kList):
        read_key_values(reader, footer);
        break;
      case tag(6, Wire::kBinary):
        footer.created_by = reader.text();
        break;
      case tag(7, Wire::kList):
        footer.column_orders = reader.position();
        reader.skip(field.type);
        break;
      case tag(8, Wire::kStruct):
        footer.is_signed = true;
        [[fallthrough]];
      default:
        reader.skip(field.type);
    }
    if (reader.failed()) place = describe_place(field, footer);
  }
  if (reader.failed()) {
    throw CorruptFileError(fmt::format("the footer is malformed at byte {} of its {}{}",
                                       reader.position(), bytes.size(), place));
  }
  footer.trailing_bytes = static_cast<uint32_t>(reader.left());
  if (footer.schema.nodes.empty()) throw CorruptFileError("the footer has no schema");
  if (!has_row_groups) throw CorruptFileError("the footer has no list of row groups");
}

void check_row_groups(const Footer& footer) {
  const size_t columns = footer.schema.columns.size();
  int64_t rows = 0;
  for (size_t index = 0; index < footer.row_groups.size(); ++index) {
    const RowGroup& group = footer.row_groups[index];
    if (group.chunks.size() != columns) {
      throw CorruptFileError(fmt::format("row group {} has {} columns, and the schema has {}",
                                         index, group.chunks.size(), columns));
    }
    if (group.rows < 0 || __builtin_add_overflow(rows, group.rows, &rows)) {
      throw CorruptFileError(fmt::format("row group {} claims {} rows", index, group.rows));
    }
  }
}

}  // namespace

std::optional<std::string_view> Footer::value_of(std::string_view key) const {
  for (const auto& [name, value] : key_values) {
    if (name == key) return value;
  }
  return std::nullopt;
}

ThriftReader Footer::reader_at(uint32_t position) const {
  return {reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size(), position};
}

void parse_footer(std::span<const uint8_t> bytes, Footer& footer) {
  footer.bytes = {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  read_file_metadata(bytes, footer);
  check_row_groups(footer);
  resolve_crs_keys(footer);
  expect_heap_growth(bytes.size());  // for copies of its text
  // The footer is the slack after the last page. One that describes a chunk is never this short.
  if (bytes.size() < kSlackAfter && !footer.schema.columns.empty() && !footer.row_groups.empty()) {
    throw CorruptFileError(fmt::format("a footer of {} bytes is too short", bytes.size()));
  }
}

}  // namespace parquetry
