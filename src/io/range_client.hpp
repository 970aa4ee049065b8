// What the library's own client can do beyond a RangeSource's two functions.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

namespace parquetry {

/// Is given a reply's bytes in order, as they come.
using TakeBytes = std::function<void(std::span<const std::uint8_t>)>;

class RangeClient {
 public:
  struct Opened {
    std::int64_t size = 0;
    /// What came with the size, and where in the file that lies. It may be nothing.
    std::int64_t offset = 0;
    std::string bytes;
    /// How long the server took to answer, if it was asked.
    std::optional<std::chrono::nanoseconds> latency;
  };

  virtual ~RangeClient() = default;

  /// Asks for the size and about so many of the last bytes at once.
  virtual Opened open(std::int64_t tail_bytes) = 0;
  /// As RangeSource::read, for up to `size` bytes.
  virtual std::size_t stream(std::int64_t offset, std::size_t size, const TakeBytes& take) = 0;
};

/// A RangeSource's `read`, by which RangeInput finds the client.
struct ReadByClient {
  std::shared_ptr<RangeClient> client;

  std::size_t operator()(std::int64_t offset, std::span<std::uint8_t> target) const {
    return client->stream(offset, target.size(), [&](std::span<const std::uint8_t> bytes) {
      std::ranges::copy(bytes, target.begin());
      target = target.subspan(bytes.size());
    });
  }
};

}  // namespace parquetry
