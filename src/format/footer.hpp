// A file's footer, without the parts that no read needs.
#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "format/row_groups.hpp"
#include "format/schema_tree.hpp"

namespace parquetry {

class Encryption;

/// The bytes of the magic at each end of a file.
inline constexpr int64_t kMagicSize = 4;

/// Its text points into the footer's bytes.
struct Footer {
  /// Empty where the input lies in host memory, which must then outlive the Footer.
  HostArray<uint8_t> storage;
  /// Where the footer starts in the file.
  int64_t offset = 0;

  SchemaTree schema;
  /// Each has a chunk for every column. Their rows are not negative, and their sum fits.
  HostVector<RowGroup> row_groups;
  std::vector<std::pair<std::string_view, std::string_view>> key_values;
  std::string_view created_by;
  /// For filters, which parse more: all its bytes, and where its column orders start, or 0.
  std::string_view bytes;
  uint32_t column_orders = 0;

  /// The file is encrypted, though its footer is not. A signature is among the bytes that follow
  /// the FileMetaData.
  bool is_signed = false;
  uint32_t trailing_bytes = 0;
  /// Set if the file is encrypted, and its footer's key was given.
  std::shared_ptr<const Encryption> encryption;

  /// parse_footer() has passed over all of its bytes, so the reader won't fail.
  [[nodiscard]] ThriftReader reader_at(uint32_t position) const;
  /// The value of the first key of that name.
  [[nodiscard]] std::optional<std::string_view> value_of(std::string_view key) const;
};

/// Sets all but `storage` and `offset`. If it throws, `footer` keeps what came before the fault.
void parse_footer(std::span<const uint8_t> bytes, Footer& footer);

}  // namespace parquetry
