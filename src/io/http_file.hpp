// A file on a web server or in an object store, as a RangeSource.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "io/http.hpp"
#include "parquetry/source.hpp"

namespace parquetry {

/// A file's version is the one that it first has, or that a plan found. Any other is an error.
class PinnedVersion {
 public:
  /// The size, and the ETag or else the time of change.
  using Version = std::pair<std::int64_t, std::string>;

  explicit PinnedVersion(std::optional<Version> planned = {})
      : is_planned_(planned.has_value()), version_(std::move(planned)) {}

  [[nodiscard]] std::optional<Version> get() const;
  void see(const Version& version);
  [[noreturn]] void fail() const;

 private:
  bool is_planned_;
  mutable std::mutex mutex_;
  std::optional<Version> version_;
};

struct HttpObject {
  /// Gives the file's URL and credentials. It is called before the first request, and again when
  /// the server no longer takes what it gave.
  std::function<HttpRequest()> locate;
  std::shared_ptr<PinnedVersion> version = std::make_shared<PinnedVersion>();
  /// What a listing or a plan says, or 0. It only tells where to look for the footer.
  std::int64_t likely_size = 0;
  /// If it has functions, it takes over when the first request fails.
  RangeSource fallback;
};

RangeSource http_source(std::string name, HttpObject object);

}  // namespace parquetry
