// Makes any bytes safe for the place they are written to. LC_CTYPE must be a UTF-8 locale.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace parquetry::cli {

/// Appends a quoted string that is also safe on a terminal. Bytes that aren't UTF-8 become U+FFFD.
void append_json_string(std::string& out, std::string_view text);

/// Appends a field of RFC 4180. Empty text is quoted, which tells it from a null.
void append_csv_field(std::string& out, std::string_view text);

struct Cell {
  std::string text;
  /// In a terminal's columns.
  std::size_t width = 0;
};

/// printable(text), ending in an ellipsis where it is wider than `max_width` (0: no limit).
Cell make_cell(std::string_view text, std::size_t max_width);

}  // namespace parquetry::cli
