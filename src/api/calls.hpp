// What the binding and the command line need of a read, beyond the public functions.
#pragma once

#include <span>

#include "device/gpu.hpp"  // IWYU pragma: export
#include "io/listing.hpp"
#include "io/planned_files.hpp"
#include "parquetry/reader.hpp"

namespace parquetry {

/// A Reader for one call with these options: it doesn't open the files whose partitions that
/// rules out. A file that is given `alone`, and not in a list, has no partitions.
Reader open_for_call(std::span<const Source> sources, bool alone, const ReadOptions& options,
                     const Directory& directory = {});

/// Of the files that it has opened: their sizes, times of writing and footers.
uint64_t fingerprint_of(const Reader& reader);

/// Waits for the work that is queued on a stream of the GPU that holds this buffer.
void wait_for_stream(Stream stream, const GpuBuffer& buffer);

/// The device that the options choose: "cpu" or "cuda:N".
std::string device_for(std::span<const Source> sources, const ReadOptions& options);

/// The rows that a read would decode or test.
int64_t candidate_rows(const Reader& reader, const ReadOptions& options);

/// The wanted top-level columns of strings that the files store in under two bytes a
/// row, so with few distinct values.
std::vector<std::string> repeating_strings(const Reader& reader, const ReadOptions& options);

/// What a read would take from which files, for cutting it into splits. It uses no device.
struct PlanSummary {
  /// With its `planned` part filled in: the groups are those that may match. A file that has no
  /// part in the read has no name there.
  Listing listing;
  /// For each of those groups: its rows, and the stored bytes of the wanted and tested columns.
  std::vector<int64_t> rows;
  std::vector<int64_t> bytes;
  /// The source was one file, whose columns are not matched with any other's.
  bool is_one_file = false;
};

PlanSummary summarize(const Reader& reader, const ReadOptions& options);

/// A row group of a Reader.
struct RowGroupPlace {
  /// Among the listed files.
  size_t file = 0;
  /// In that file.
  int64_t index = 0;
  int64_t rows = 0;
  ByteRange bytes;
};

std::vector<RowGroupPlace> row_groups_of(const Reader& reader);
const Listing& listing_of(const Reader& reader);

}  // namespace parquetry
