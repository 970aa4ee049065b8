// What the targets share: how an input is cut up, and how a broken promise is reported.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace parquetry::fuzz {

inline void require(bool holds, std::string_view promise) {
  if (holds) return;
  std::fprintf(stderr, "Broken promise: %.*s\n", static_cast<int>(promise.size()), promise.data());
  std::abort();
}

/// An input's parts. Unlike stored lengths, a separator survives bytes being added or removed.
/// A part that is missing is empty.
class Parts {
 public:
  static constexpr std::string_view kSeparator = "\xC0||\xC1";

  explicit Parts(std::string_view input) : rest_(input) {}

  [[nodiscard]] bool empty() const { return rest_.empty(); }

  std::string_view next() {
    const std::string_view part = rest_.substr(0, rest_.find(kSeparator));
    rest_.remove_prefix(std::min(rest_.size(), part.size() + kSeparator.size()));
    return part;
  }

 private:
  std::string_view rest_;
};

/// Little-endian numbers from the front of a part, and zeros after its end.
class Choices {
 public:
  explicit Choices(std::string_view part) : rest_(part) {}

  uint32_t byte() {
    if (rest_.empty()) return 0;
    const auto first = static_cast<uint8_t>(rest_.front());
    rest_.remove_prefix(1);
    return first;
  }

  uint32_t number(int bytes) {
    uint32_t value = 0;
    for (int i = 0; i < bytes; ++i) value |= byte() << 8 * i;
    return value;
  }

  [[nodiscard]] std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
};

}  // namespace parquetry::fuzz
