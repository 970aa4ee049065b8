// Errors to messages and exit statuses.
#pragma once

#include <cstdint>
#include <exception>
#include <string>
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

/// One word, for JSON.
const char* kind_name(ExitStatus status);
/// Of two failures, the one with the lower number.
ExitStatus graver(ExitStatus a, ExitStatus b);

ExitStatus status_of(const std::exception& error);
/// Printable text.
std::string message_of(const std::exception& error);

/// Writes one line to standard error.
void complain(std::string_view message);
/// The same for an error. It names `file`, unless the error does so itself.
ExitStatus report(const std::exception& error, std::string_view file = {});

}  // namespace parquetry::cli
