// A file's footer, without the parts that no read needs.
#pragma once

#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "footer/row_groups.hpp"
#include "footer/schema_tree.hpp"

namespace parquetry {

class Input;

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

  /// The value of the first key of that name.
  [[nodiscard]] std::optional<std::string_view> value_of(std::string_view key) const;
};

/// It holds the footer of some 500 chunks, and costs little more than a small read.
inline constexpr int64_t kTailSize = 64 << 10;

/// The first read takes `tail_size` bytes from the end. Throws CorruptFileError, UnsupportedError
/// or LimitError, which don't name the file.
Footer read_footer(const Input& input, int64_t tail_size = kTailSize);
/// The same. If it throws, `footer` keeps what came before the fault, with row groups unchecked.
void fill_footer(Footer& footer, const Input& input, int64_t tail_size = kTailSize);

}  // namespace parquetry
