// The text of an Arrow value that has no children.
#pragma once

#include <cstdint>
#include <cstring>
#include <functional>
#include <string>
#include <string_view>

#include "api/types.hpp"

namespace parquetry::cli {

struct FixedWidthText {
  /// The bytes of one value.
  std::size_t width = 0;
  /// Its text is a number, as opposed to a string that JSON would quote.
  bool numeric = false;
  std::function<void(std::string& out, const std::uint8_t* value)> append;

  void append_json(std::string& out, const std::uint8_t* value) const;
};

/// For a type of Layout::kFixed.
FixedWidthText fixed_width_text(const DataType& type, bool is_uuid);

/// Two hexadecimal digits a byte.
void append_binary(std::string& out, std::string_view bytes);

template <class T>
T load(const void* values, std::int64_t index = 0) {
  T value;
  std::memcpy(&value, static_cast<const char*>(values) + index * sizeof(T), sizeof(T));
  return value;
}

}  // namespace parquetry::cli
