#include "wave/schedule_mask.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cstdlib>
#include <stdexcept>
#include <string_view>

#include "footer/printable.hpp"

namespace parquetry {
namespace {

constexpr int64_t kAllFamilies = (1 << ReadProfile::kFamilies) - 1;
/// Each family's winner; docs/performance.md has the measurements.
constexpr uint32_t kGpuDefault = kAllFamilies;
constexpr uint32_t kCpuDefault = kAllFamilies;

uint32_t checked(int64_t mask, std::string_view name, std::string_view given) {
  if (mask >= 0 && mask <= kAllFamilies) return static_cast<uint32_t>(mask);
  throw std::invalid_argument(fmt::format("{} must be a number from 0 to {:#x}, not '{}'", name,
                                          kAllFamilies, printable(given)));
}

/// Decimal, or hexadecimal after 0x; negative if it is neither.
int64_t parse_mask(std::string_view text) {
  const bool hexadecimal = text.starts_with("0x") || text.starts_with("0X");
  if (hexadecimal) text.remove_prefix(2);
  uint32_t mask = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), mask, hexadecimal ? 16 : 10);
  return error == std::errc{} && end == text.end() ? int64_t{mask} : -1;
}

}  // namespace

uint32_t resolve_prepass_mask(const ReadOptions& options, DeviceId device) {
  constexpr const char* kVariable = "PARQUETRY_LEVEL_PREPASS";
  if (options.level_prepass) {
    return checked(*options.level_prepass, "level_prepass", std::to_string(*options.level_prepass));
  }
  if (const char* text = std::getenv(kVariable)) return checked(parse_mask(text), kVariable, text);
  return device.is_gpu() ? kGpuDefault : kCpuDefault;
}

}  // namespace parquetry
