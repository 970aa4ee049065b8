// Errors to messages and exit statuses.
#pragma once

#include <cstdint>
#include <exception>
#include <string_view>

namespace parquetry::cli {

enum ExitStatus : std::uint8_t {
  kSuccess = 0,
  kOtherFailure = 1,
  kBadArguments = 2,
  kCorruptFile = 3,
  kUnsupported = 4,
  kOverLimit = 5,
  kUnreadableSource = 6,
  kDeviceFailure = 7,
};

/// Writes one line to standard error. It names `file`, unless the error does so itself.
ExitStatus report(const std::exception& error, std::string_view file = {});

}  // namespace parquetry::cli
