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

  /// The value of the first key of that name.
  [[nodiscard]] std::optional<std::string_view> value_of(std::string_view key) const;
};

/// Throws CorruptFileError, UnsupportedError or LimitError, which don't name the file.
Footer read_footer(const Input& input);

}  // namespace parquetry
