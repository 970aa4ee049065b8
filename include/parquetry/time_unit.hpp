#pragma once

#include <cstdint>

namespace parquetry {

enum class TimeUnit : std::uint8_t { kSecond, kMillisecond, kMicrosecond, kNanosecond };

}  // namespace parquetry
