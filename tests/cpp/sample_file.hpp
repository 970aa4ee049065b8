// A small file with real pages, and a way to tell whether two readings are the same.
#pragma once

#include <snappy.h>

#include <fstream>

#include "made_file.hpp"
#include "parquetry/arrow_handle.hpp"
#include "parquetry/parquetry.hpp"

namespace parquetry {

/// Columns in Snappy pages: `id` counts from 0, `word` has a dictionary and nulls, and `pair` is a
/// list of two numbers.
class SampleWriter {
 public:
  static constexpr int32_t kPageRows = 256;

  std::string write(int32_t groups, int32_t pages) && {
    std::vector<Struct> described;
    described.reserve(groups);
    const int32_t rows = pages * kPageRows;
    for (int32_t group = 0; group < groups; ++group) {
      described.push_back(row_group(rows, {ids(group * rows, pages), words(pages), pairs(pages)}));
    }
    const std::string footer =
        file_metadata(3,
                      {column("id", Repetition::kRequired),
                       column("word", Repetition::kOptional, PhysicalType::kByteArray).i32(6, 0),
                       column("pair", Repetition::kRepeated)},
                      described)
            .bytes();
    return file_ + footer + word32(footer.size()) + "PAR1";
  }

 private:
  static std::string word32(size_t number) { return {reinterpret_cast<const char*>(&number), 4}; }
  static std::string sized(const std::string& bytes) { return word32(bytes.size()) + bytes; }
  static std::string run(size_t count, char value) { return varint(count << 1) + value; }

  static std::string counting(int32_t first, int32_t count) {
    std::string values;
    for (int32_t i = 0; i < count; ++i) values += word32(first + i);
    return values;
  }

  void add_page(int type, int field, const Struct& details, const std::string& body) {
    std::string stored;
    snappy::Compress(body.data(), body.size(), &stored);
    file_ += Struct()
                 .i32(1, type)
                 .i32(2, std::ssize(body))
                 .i32(3, std::ssize(stored))
                 .add(field, details)
                 .bytes();
    file_ += stored;
  }

  void add_data(int32_t entries, Encoding encoding, const std::string& body) {
    add_page(0, 5, Struct().i32(1, entries).i32(2, int(encoding)).i32(3, 3).i32(4, 3), body);
  }

  Struct end_chunk(PhysicalType type, int32_t entries) {
    const int64_t start = std::exchange(chunk_start_, std::ssize(file_));
    const int64_t size = chunk_start_ - start;
    return chunk(chunk_metadata(entries)
                     .i32(1, int(type))
                     .i32(4, 1)
                     .i64(6, size)
                     .i64(7, size)
                     .i64(9, start));
  }

  Struct ids(int32_t first, int32_t pages) {
    for (int32_t page = 0; page < pages; ++page) {
      add_data(kPageRows, Encoding::kPlain, counting(first + page * kPageRows, kPageRows));
    }
    return end_chunk(PhysicalType::kInt32, pages * kPageRows);
  }

  Struct words(int32_t pages) {
    add_page(2, 7, Struct().i32(1, 2).i32(2, 0), sized("oak") + sized("walnut"));
    for (int32_t page = 0; page < pages; ++page) {
      add_data(
          kPageRows, Encoding::kRleDictionary,
          sized(run(6, 0) + run(kPageRows - 6, 1)) + '\1' + run(50, 0) + run(kPageRows - 56, 1));
    }
    return end_chunk(PhysicalType::kByteArray, pages * kPageRows);
  }

  Struct pairs(int32_t pages) {
    constexpr int32_t kEntries = 2 * kPageRows;
    const std::string alternating =
        varint(kEntries / 8 << 1 | 1) + std::string(kEntries / 8, '\xAA');
    for (int32_t page = 0; page < pages; ++page) {
      add_data(kEntries, Encoding::kPlain,
               sized(alternating) + sized(run(kEntries, 1)) + counting(page, kEntries));
    }
    return end_chunk(PhysicalType::kInt32, pages * kEntries);
  }

  std::string file_ = "PAR1";
  int64_t chunk_start_ = 4;
};

/// A folder that goes with its files.
class SampleFolder {
 public:
  SampleFolder() = default;
  SampleFolder(const SampleFolder&) = delete;
  SampleFolder& operator=(const SampleFolder&) = delete;
  ~SampleFolder() { std::filesystem::remove_all(root); }

  std::filesystem::path add(const std::string& name, int32_t groups, int32_t pages) const {
    const std::filesystem::path path = root / name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << SampleWriter().write(groups, pages);
    return path;
  }

  const std::filesystem::path root = testing::TempDir() + "samples_" + std::to_string(getpid());
};

/// Of every array's shape, and of the values of numbers, strings and lists, in host memory.
inline size_t digest(const ArrowSchema& type, const ArrowArray& array) {
  const auto bytes = [&](int buffer, int64_t size) {
    return std::string_view(static_cast<const char*>(array.buffers[buffer]), size);
  };
  const std::string format = type.format;
  std::string text = format + std::to_string(array.length) + ":" + std::to_string(array.null_count);
  if (format == "i" || format == "f") text += bytes(1, 4 * array.length);
  if (format == "l" || format == "g") text += bytes(1, 8 * array.length);
  if (format == "u" || format == "z" || format == "+l") text += bytes(1, 4 * (array.length + 1));
  if (format == "u" || format == "z") {
    text += bytes(2, static_cast<const int32_t*>(array.buffers[1])[array.length]);
  }
  for (int64_t i = 0; i < array.n_children; ++i) {
    text += std::to_string(digest(*type.children[i], *array.children[i]));
  }
  if (array.dictionary != nullptr)
    text += std::to_string(digest(*type.dictionary, *array.dictionary));
  return std::hash<std::string>()(text);
}

/// A table in host memory, as a consumer holds it.
struct Consumed {
  explicit Consumed(const Table& table) { table.to_cpu().export_table(type.get(), data.get()); }

  [[nodiscard]] size_t digest() const { return parquetry::digest(*type, data->array); }

  ArrowHandle<ArrowSchema> type;
  ArrowHandle<ArrowDeviceArray> data;
};

inline std::vector<int32_t> ids_of(const Table& table) {
  const Consumed consumed(table);
  const auto* ids = static_cast<const int32_t*>(consumed.data->array.children[0]->buffers[1]);
  return {ids, ids + table.num_rows()};
}

}  // namespace parquetry
