#include "text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cwchar>
#include <iterator>

#include "footer/printable.hpp"

namespace parquetry::cli {
namespace {

struct Character {
  std::string_view bytes;
  /// The code point, or the one byte that isn't UTF-8.
  uint32_t code = 0;
  bool valid = true;
};

Character take_character(std::string_view& text) {
  Character next{.bytes = text.substr(0, 1), .code = static_cast<unsigned char>(text.front())};
  if (next.code >= 0x80) {
    wchar_t code = 0;
    std::mbstate_t state{};
    const size_t size = std::mbrtowc(&code, text.data(), text.size(), &state);
    next.valid = size <= text.size() && code <= 0x10ffff;
    if (next.valid) next = {.bytes = text.substr(0, size), .code = static_cast<uint32_t>(code)};
  }
  text.remove_prefix(next.bytes.size());
  return next;
}

bool is_printable(const Character& next) {
  return (next.code >= ' ' && next.code <= '~') || printable(next.bytes) == next.bytes;
}

/// Returns the columns that the character takes.
size_t append_visible(std::string& out, const Character& next) {
  if (!is_printable(next)) {
    const std::string escape = printable(next.bytes);
    out += escape;
    return escape.size();
  }
  out += next.bytes;
  const int width = wcwidth(static_cast<wchar_t>(next.code));
  return width < 0 ? 1 : static_cast<size_t>(width);
}

}  // namespace

void append_json_string(std::string& out, std::string_view text) {
  out += '"';
  while (!text.empty()) {
    const Character next = take_character(text);
    if (!next.valid) {
      out += "\\ufffd";
    } else if (next.code == '\n' || next.code == '\r' || next.code == '\t') {
      out += printable(next.bytes);
    } else if (!is_printable(next)) {
      fmt::format_to(std::back_inserter(out), "\\u{:04x}", next.code);
    } else {
      if (next.code == '"' || next.code == '\\') out += '\\';
      out += next.bytes;
    }
  }
  out += '"';
}

void append_csv_field(std::string& out, std::string_view text) {
  const auto is_special = [](char c) { return c == ',' || c == '"' || c == '\r' || c == '\n'; };
  if (!text.empty() && std::ranges::none_of(text, is_special)) {
    out += text;
    return;
  }
  out += '"';
  for (const char c : text) out.append(c == '"' ? 2 : 1, c);
  out += '"';
}

Cell make_cell(std::string_view text, size_t max_width) {
  Cell cell;
  // The longest start that leaves a column for the ellipsis.
  size_t kept_bytes = 0;
  size_t kept_width = 0;
  while (!text.empty()) {
    cell.width += append_visible(cell.text, take_character(text));
    if (cell.width < max_width) {
      kept_bytes = cell.text.size();
      kept_width = cell.width;
    } else if (max_width != 0 && cell.width > max_width) {
      return {.text = cell.text.substr(0, kept_bytes) + "…", .width = kept_width + 1};
    }
  }
  return cell;
}

}  // namespace parquetry::cli
