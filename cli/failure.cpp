#include "failure.hpp"

#include <iostream>
#include <new>

#include "footer/printable.hpp"
#include "parquetry/error.hpp"

namespace parquetry::cli {
namespace {

template <class Kind>
bool is(const std::exception& error) {
  return dynamic_cast<const Kind*>(&error) != nullptr;
}

ExitStatus status_of(const std::exception& error) {
  if (is<std::invalid_argument>(error)) return kBadArguments;
  if (is<CorruptFileError>(error)) return kCorruptFile;
  if (is<UnsupportedError>(error)) return kUnsupported;
  if (is<LimitError>(error) || is<std::bad_alloc>(error)) return kOverLimit;
  if (is<SourceError>(error)) return kUnreadableSource;
  if (is<DeviceError>(error)) return kDeviceFailure;
  return kOtherFailure;
}

}  // namespace

ExitStatus report(const std::exception& error, std::string_view file) {
  std::string message = is<std::bad_alloc>(error) ? "out of memory" : error.what();
  if (message.find(file) == std::string::npos) message = std::string(file) + ": " + message;
  std::cerr << "parquetry: " << printable(message) << '\n';
  return status_of(error);
}

}  // namespace parquetry::cli
