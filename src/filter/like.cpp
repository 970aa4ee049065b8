#include "filter/like.hpp"

#include <algorithm>
#include <stdexcept>

#include "device/launch.hpp"
#include "filter/predicate_kernels.hpp"

namespace parquetry {

LikePattern::LikePattern(std::string_view text, const Field& column)
    : is_utf8_(is_text(column)), width_(column.type.width()) {
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '_') {
      symbols_.push_back(Pattern::kAnyCharacter);
    } else if (text[i] != '%') {
      if (text[i] == '\\') ++i;
      if (i == text.size())
        throw std::invalid_argument("the pattern ends in a backslash: write two to match one");
      symbols_.push_back(static_cast<uint8_t>(text[i]));
    } else if (symbols_.empty() || symbols_.back() != Pattern::kAnyText) {
      symbols_.push_back(Pattern::kAnyText);
    }
  }
}

std::string LikePattern::prefix() const {
  const auto is_wildcard = [](uint16_t symbol) { return symbol >= Pattern::kAnyCharacter; };
  return {symbols_.begin(), std::ranges::find_if(symbols_, is_wildcard)};
}

bool LikePattern::takes_any_end() const {
  return prefix().size() + 1 == symbols_.size() && symbols_.back() == Pattern::kAnyText;
}

DeviceArray<uint32_t> LikePattern::evaluate(Device& device,
                                            std::span<const Array* const> columns) const {
  const Array& array = *columns[0];
  const Operand texts{.values = array.values.memory.get(),
                      .offsets = {array.offsets.memory.get(), array.large},
                      .width = width_,
                      .length = static_cast<uint64_t>(array.length)};
  const DeviceArray<uint16_t> symbols(device, symbols_);
  DeviceArray<uint32_t> bits(device, divide_up<uint64_t>(texts.length, 32));
  launch(device,
         MatchPattern{texts, {symbols.data(), item_count(symbols.size()), is_utf8_}, bits.data()},
         bits.size());
  return bits;
}

bool LikePattern::may_be(bool outcome, std::span<const Contents> contents) const {
  const std::optional<KeyRange>& bounds = contents[0].bounds;
  if (!bounds || bounds->low != bounds->high) return true;
  const Pattern pattern{symbols_.data(), item_count(symbols_.size()), is_utf8_};
  return pattern.matches(
             {reinterpret_cast<const uint8_t*>(bounds->low.data()), bounds->low.size()}) == outcome;
}

}  // namespace parquetry
