// GET requests, by libcurl. Each runs on its caller's thread, over a connection that is kept alive.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace parquetry {

/// The most requests at once to one server.
int most_connections();

struct HttpRequest {
  std::string url;
  /// As "Name: value". Like the keys, they go only to the URL's own server.
  std::vector<std::string> headers;

  struct AwsKeys {
    std::string region;
    std::string id;
    std::string secret;
    std::string token;
  };
  /// Signs the request for S3.
  std::optional<AwsKeys> aws;
  /// The trusted certificates, if they are not the system's.
  std::string ca_file;
};

struct HttpReply {
  long status = 0;
  /// By their names in lower case.
  std::map<std::string, std::string> headers;
  /// The front of the body, if the status is not one of success.
  std::string error_body;
  /// From the start of the request to its status line.
  std::chrono::nanoseconds latency{};

  [[nodiscard]] bool is_success() const { return status == 200 || status == 206; }
  /// Empty if there is none.
  [[nodiscard]] std::string header(const std::string& name) const;
  /// A store's own name for the error, such as NoSuchKey, or nothing.
  [[nodiscard]] std::string error_code() const;
  /// Throws the HttpError for this status.
  [[noreturn]] void fail() const;
};

/// Its text holds no part of a URL but the host.
class HttpError : public std::runtime_error {
 public:
  enum class Kind : std::uint8_t { kOther, kConnection, kDenied, kMissing };

  HttpError(Kind kind, const std::string& text) : std::runtime_error(text), kind(kind) {}

  Kind kind;
};

struct HttpCall {
  /// Headers that are no secret, and follow any redirect.
  std::vector<std::string> headers;
  /// A request that is silent for so long is a straggler, and is sent again, once.
  std::chrono::milliseconds patience = std::chrono::seconds(10);
  /// Called for a successful reply before its body, and again for each further try. Both give
  /// false to have no more of it.
  std::function<bool(const HttpReply&)> on_start;
  std::function<bool(std::string_view)> on_bytes;
  /// Whether the bytes so far will do, should no more come. If unset, only a whole body does.
  std::function<bool()> is_enough;
};

/// Follows redirects, and leaves `request` where they led. Failures that may pass are tried again,
/// and then thrown as HttpError. Any other status is returned. It can be cancelled.
HttpReply http_get(HttpRequest& request, const HttpCall& call);

/// The bytes of all bodies that this process has received.
std::int64_t http_bytes_received();

/// Nothing unless all of the text is a number that is not negative.
std::optional<std::int64_t> parse_count(std::string_view text);

/// Empty if the variable is not set.
std::string environment(const char* name);

}  // namespace parquetry
