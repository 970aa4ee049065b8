// A path into a Variant, such as $.items[0]["unit price"].
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace parquetry {

/// To an object's field, or else to an array's item.
struct PathStep {
  std::optional<std::string> name;
  uint32_t index = 0;
};

/// Throws std::invalid_argument.
std::vector<PathStep> parse_variant_path(std::string_view text);

}  // namespace parquetry
