// SQL's `like`.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "filter/predicate.hpp"

namespace parquetry {

class LikePattern final : public Predicate {
 public:
  /// For a column of binary values, _ stands for a byte. Throws std::invalid_argument.
  LikePattern(std::string_view text, const Field& column);

  /// The bytes before the first wildcard.
  [[nodiscard]] std::string prefix() const;
  [[nodiscard]] bool has_wildcard() const { return prefix().size() != symbols_.size(); }
  /// Whether only a % follows the prefix.
  [[nodiscard]] bool takes_any_end() const;

  [[nodiscard]] DeviceArray<uint32_t> evaluate(
      Device& device, std::span<const Array* const> columns) const override;
  [[nodiscard]] bool may_be(bool outcome, std::span<const Contents> contents) const override;

 private:
  std::vector<uint16_t> symbols_;
  bool is_utf8_;
  uint32_t width_;
};

}  // namespace parquetry
