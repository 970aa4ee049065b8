#include "text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cwchar>
#include <iterator>

#include "footer/printable.hpp"

namespace parquetry::cli {
namespace {

bool is_visible_ascii(char byte) { return static_cast<unsigned char>(byte - ' ') <= '~' - ' '; }

/// Moves the bytes at the start of `text` that need no care, and gives their number.
template <class IsPlain>
size_t move_plain(std::string& out, std::string_view& text, const IsPlain& is_plain) {
  const auto size = static_cast<size_t>(std::ranges::find_if_not(text, is_plain) - text.begin());
  out += text.substr(0, size);
  text.remove_prefix(size);
  return size;
}

/// The character's bytes, or the one byte that isn't UTF-8.
std::string_view take(std::string_view& text, Character first) {
  const std::string_view bytes = text.substr(0, std::max<size_t>(first.size, 1));
  text.remove_prefix(bytes.size());
  return bytes;
}

/// Gives the columns that the character takes.
size_t move_character(std::string& out, std::string_view& text) {
  const Character next = first_character(text);
  const std::string_view bytes = take(text, next);
  if (next.size == 0 || is_control(next.code)) {
    const std::string escape = printable(bytes);
    out += escape;
    return escape.size();
  }
  out += bytes;
  const int width = wcwidth(static_cast<wchar_t>(next.code));
  return width < 0 ? 1 : static_cast<size_t>(width);
}

}  // namespace

void append_json_string(std::string& out, std::string_view text) {
  const auto is_plain = [](char c) { return is_visible_ascii(c) && c != '"' && c != '\\'; };
  out += '"';
  for (move_plain(out, text, is_plain); !text.empty(); move_plain(out, text, is_plain)) {
    const Character next = first_character(text);
    const std::string_view bytes = take(text, next);
    if (next.size == 0) {
      out += "\\ufffd";
    } else if (next.code == '\n' || next.code == '\r' || next.code == '\t') {
      out += printable(bytes);
    } else if (is_control(next.code)) {
      fmt::format_to(std::back_inserter(out), "\\u{:04x}", next.code);
    } else {
      if (next.code == '"' || next.code == '\\') out += '\\';
      out += bytes;
    }
  }
  out += '"';
}

void make_csv_field(std::string& out, size_t start) {
  // With no early exit, the loop is vectorized.
  uint8_t special = start == out.size();
  for (const char c : std::string_view(out).substr(start)) {
    special |= (c == ',') | (c == '"') | (c == '\r') | (c == '\n');
  }
  if (special == 0) return;
  const std::string field = out.substr(start);
  out.resize(start);
  out += '"';
  for (std::string_view rest = field; !rest.empty();) {
    const size_t size = std::min(rest.find('"'), rest.size() - 1) + 1;
    out += rest.substr(0, size);
    if (out.back() == '"') out += '"';
    rest.remove_prefix(size);
  }
  out += '"';
}

size_t append_cell(std::string& out, std::string_view text, size_t max_width) {
  if (max_width == 0) max_width = SIZE_MAX;
  std::string_view start = text.substr(0, max_width - 1);
  size_t width = move_plain(out, start, [](char c) { return is_visible_ascii(c); });
  text.remove_prefix(width);
  // The longest start that leaves a column for the ellipsis.
  size_t kept_bytes = out.size();
  size_t kept_width = width;
  while (!text.empty()) {
    width += move_character(out, text);
    if (width < max_width) {
      kept_bytes = out.size();
      kept_width = width;
    } else if (width > max_width) {
      out.resize(kept_bytes);
      out += kEllipsis;
      return kept_width + 1;
    }
  }
  return width;
}

std::string counted(int64_t count, std::string_view thing) {
  return fmt::format("{} {}{}", count, thing, count == 1 ? "" : "s");
}

}  // namespace parquetry::cli
