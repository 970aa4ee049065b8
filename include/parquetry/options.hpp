#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "parquetry/allocator.hpp"
#include "parquetry/filter.hpp"
#include "parquetry/keys.hpp"
#include "parquetry/time_unit.hpp"

struct ArrowSchema;

namespace parquetry {

/// A bit for each row, in host memory and in Arrow's order: row i is bit i % 8 of byte i / 8.
struct RowMask {
  std::vector<std::uint8_t> bits;
  std::int64_t rows = 0;
};

/// Where one read's time and memory went.
struct ReadProfile {
  struct Stage {
    std::string name;
    double milliseconds = 0;
  };

  /// Set this to fill `stages`. The read then waits for the device after
  /// every launch, which slows it.
  bool detailed = false;

  /// The most device memory in use at once: results and scratch, without the caller's buffer.
  std::int64_t peak_bytes = 0;
  /// The bytes of pages that were fetched or read in place, and that came out of decompression.
  std::int64_t bytes_read = 0;
  std::int64_t bytes_decompressed = 0;
  std::vector<Stage> stages;
};

/// Bytes of a file, up to but not including `end`.
struct ByteRange {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(end - begin); }
};

/// How folders named key=value become columns.
struct Partitioning {
  /// False: they don't.
  bool hive = true;
  /// A struct with the keys and their types. Null: all keys, with types that fit their values.
  std::shared_ptr<const ArrowSchema> schema;
};

/// A path in a Variant column, to give as a column of its own.
struct VariantField {
  std::string name;
  /// "a.b" is field b of struct a.
  std::string column;
  /// Such as $.items[0]["unit price"].
  std::string path;
  /// A name, such as "int64", "timestamp[us, tz=UTC]" or "uuid", or an Arrow format string.
  std::string type;

  bool operator==(const VariantField&) const = default;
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
  /// The stream to work on. Null: parquetry's own, but CUDA's default stream for a GPU buffer or an
  /// allocator.
  Stream stream = nullptr;
  /// Unset: parquetry's own pool.
  std::shared_ptr<Allocator> allocator;
  /// Called now and then on the calling thread. What it throws ends the call, and is passed on.
  std::function<void()> checkpoint;

  /// Filled in by the read, if given.
  ReadProfile* profile = nullptr;

  /// The most rows to give, counted after the filter and the mask.
  std::optional<std::int64_t> limit;
  /// Of one file: only the row groups whose middle byte lies in this range, as in Spark's splits.
  std::optional<ByteRange> byte_range;
  /// A struct with the wanted columns and types: matched by field ID where it has IDs, else by
  /// name.
  std::shared_ptr<const ArrowSchema> schema;
  Partitioning partitioning;
  /// False: dates and timestamps in Spark's legacy calendar come as they are stored.
  bool rebase_calendar = true;
  /// `columns` and `filters` may name them. Those that `columns` doesn't name come after it.
  std::vector<VariantField> variant_fields;
  /// Each whole Variant comes as just `metadata` and `value`, however its files shred it.
  bool unshred_variants = false;
  /// For encrypted files. A Reader keeps what it was opened with.
  Decryption decryption;
};

}  // namespace parquetry
