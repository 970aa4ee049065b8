#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace parquetry {

/// A whole file in host memory. It must stay unchanged until the call returns.
struct HostBuffer {
  const void* data = nullptr;
  std::size_t size = 0;
};

/// A whole file in GPU memory, which is read in place. It must stay unchanged until the call
/// returns.
struct GpuBuffer {
  const void* data = nullptr;
  std::size_t size = 0;
};

/// A file whose bytes the caller fetches, as from an object store. Its functions are called from
/// any thread, until the call returns or the Scan is destroyed. What they throw ends the read: it
/// is nested in a SourceError that names the source and the range. They must throw if the file has
/// changed.
struct RangeSource {
  /// What errors and the file column call it.
  std::string name;
  /// Gives the file's size. It is not called for a file that its partitions rule out.
  std::function<std::int64_t()> size;
  /// Copies bytes from `offset` on to the front of `target`, and gives their number. If that is too
  /// few, it is asked for the rest; 0 is an error. `target` is not empty, and ends within the file.
  std::function<std::size_t(std::int64_t offset, std::span<std::uint8_t> target)> read;

  /// The most calls of `read` at once.
  int concurrency = 32;
  /// The most bytes that one call asks for.
  std::int64_t request_bytes = std::int64_t{8} << 20;
  /// Wanted ranges that are no further apart are asked for as one.
  std::int64_t gap_bytes = std::int64_t{32} << 10;
  /// In a list of sources: the folders that name its hive partitions, as "year=2024/month=1".
  std::string folders;
};

struct Listing;

/// Row groups that the Python package's `plan` has chosen, with their dataset's schema.
struct PlannedSource {
  std::shared_ptr<const Listing> listing;
};

/// For read and scan, a path may also name a folder of files, or be a glob.
using Source =
    std::variant<std::filesystem::path, HostBuffer, GpuBuffer, RangeSource, PlannedSource>;

/// Sources that are read as one table, in this order.
using Sources = std::vector<Source>;

}  // namespace parquetry
