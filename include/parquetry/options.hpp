#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "parquetry/allocator.hpp"
#include "parquetry/filter.hpp"
#include "parquetry/time_unit.hpp"

namespace parquetry {

/// A bit for each row, in host memory and in Arrow's order: row i is bit i % 8 of byte i / 8.
struct RowMask {
  std::vector<std::uint8_t> bits;
  std::int64_t rows = 0;
};

/// Where one read's time and memory went.
struct ReadProfile {
  /// A family of pages for each bit of ReadOptions::level_prepass.
  static constexpr int kFamilies = 9;

  struct Stage {
    std::string name;
    double milliseconds = 0;
  };

  /// Set this to fill `stages` and the page counters. The read then waits for the device after
  /// every launch, which slows it.
  bool detailed = false;

  /// The most device memory in use at once: results and scratch, without the caller's buffer.
  std::int64_t peak_bytes = 0;
  /// The bytes of pages that were fetched or read in place, and that came out of decompression.
  std::int64_t bytes_read = 0;
  std::int64_t bytes_decompressed = 0;
  std::vector<Stage> stages;
  std::array<std::int64_t, kFamilies> pages_by_prepass{};
  std::array<std::int64_t, kFamilies> pages_by_page{};
};

struct ReadOptions {
  /// Names, in the order wanted; "a.b" gives struct a with only field b. Unset: all.
  std::optional<std::vector<std::string>> columns;
  /// Indexes, in the order wanted. Unset: all.
  std::optional<std::vector<std::int64_t>> row_groups;
  /// A range of the chosen row groups' rows. It is cut to the rows that there are.
  std::int64_t skip_rows = 0;
  std::optional<std::int64_t> num_rows;
  /// The unit of INT96 timestamps. Unset: microseconds in Spark's files, else nanoseconds.
  std::optional<TimeUnit> int96_unit;

  /// Of the rows in that range, only those that match are given.
  Filter filters;
  /// Likewise. It has a bit for each row of the chosen row groups, skipped or not.
  std::optional<RowMask> row_mask;
  /// Names for columns to add last: each row's file, and its position in that file.
  std::optional<std::string> file_column;
  std::optional<std::string> position_column;

  /// String and binary columns to give as indices and a dictionary.
  std::vector<std::string> read_dictionary;
  /// Columns whose strings are given as binary, and so need not be UTF-8.
  std::vector<std::string> read_binary;
  /// Many files' columns are matched by their field IDs, and not by their names.
  bool match_by_id = false;

  /// "cpu", "cuda", "cuda:1", or "auto", which takes a GPU where one works.
  std::string device = "auto";
  /// The stream to work on. Null is CUDA's default stream.
  Stream stream = nullptr;
  /// Unset: parquetry's own pool.
  std::shared_ptr<Allocator> allocator;
  /// Called now and then on the calling thread. What it throws ends the call, and is passed on.
  std::function<void()> checkpoint;

  /// A diagnostic: the families of pages that take the level pre-pass. Unset: the value of
  /// PARQUETRY_LEVEL_PREPASS, or else the device's default.
  std::optional<std::int64_t> level_prepass;
  /// Filled in by the read, if given.
  ReadProfile* profile = nullptr;
};

}  // namespace parquetry
