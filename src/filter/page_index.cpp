#include "filter/page_index.hpp"

#include "format/thrift.hpp"

namespace parquetry {
namespace {

/// A missing field is negative.
PageLocation read_location(ThriftReader& reader) {
  PageLocation page{-1, -1, -1};
  for (ThriftField field; reader.next(field);) {
    if (field.tag() == tag(1, Wire::kI64)) {
      page.offset = reader.i64();
    } else if (field.tag() == tag(2, Wire::kI32)) {
      page.size = reader.i32();
    } else if (field.tag() == tag(3, Wire::kI64)) {
      page.first_row = reader.i64();
    } else {
      reader.skip(field.type);
    }
  }
  return page;
}

void read_locations(ThriftReader& reader, const ChunkInfo& info, std::vector<PageLocation>& pages) {
  for (uint32_t left = reader.list(Wire::kStruct); left != 0 && !reader.failed(); --left) {
    const PageLocation page = read_location(reader);
    const bool follows = pages.empty() ? page.first_row == 0
                                       : page.first_row >= pages.back().first_row &&
                                             page.offset == pages.back().offset + pages.back().size;
    if (!follows || page.first_row > info.statistics.rows || page.size <= 0 ||
        page.size > info.room_at(page.offset)) {
      reader.fail();
    }
    pages.push_back(page);
  }
}

/// Whether the pages lie inside the chunk, and reach its end.
bool end_with_chunk(std::span<const PageLocation> pages, const Chunk& chunk) {
  const bool has_dictionary =
      chunk.dictionary_offset > 0 && chunk.dictionary_offset < chunk.data_offset;
  const int64_t start = has_dictionary ? chunk.dictionary_offset : chunk.data_offset;
  return start >= 0 && !pages.empty() && pages.front().offset >= start &&
         pages.back().offset + pages.back().size - start == chunk.compressed_size;
}

/// Writers differ in the type that they give a list of booleans.
Wire boolean_items(ThriftReader reader) {
  return static_cast<Wire>(reader.byte() & 15) == Wire::kTrue ? Wire::kTrue : Wire::kFalse;
}

/// False if the index is malformed.
bool read_page_statistics(ThriftReader reader, std::vector<Statistics>& pages) {
  std::vector<bool> null_pages;
  // Each list has an item for each page.
  const auto each = [&](Wire items, auto read) {
    if (reader.list(items) != pages.size()) return reader.fail();
    for (Statistics& page : pages) read(page);
  };
  for (ThriftField field; reader.next(field);) {
    switch (field.tag()) {
      case tag(1, Wire::kList):
        each(boolean_items(reader), [&](Statistics&) { null_pages.push_back(reader.byte() == 1); });
        break;
      case tag(2, Wire::kList):
        each(Wire::kBinary, [&](Statistics& page) { page.bounds.min = reader.text(); });
        break;
      case tag(3, Wire::kList):
        each(Wire::kBinary, [&](Statistics& page) { page.bounds.max = reader.text(); });
        break;
      case tag(5, Wire::kList):
        each(Wire::kI64, [&](Statistics& page) { page.nulls = reader.i64(); });
        break;
      case tag(8, Wire::kList):
        each(Wire::kI64, [&](Statistics& page) { page.nans = reader.i64(); });
        break;
      default:
        reader.skip(field.type);
    }
  }
  if (reader.failed() || null_pages.size() != pages.size()) return false;
  for (size_t i = 0; i < pages.size(); ++i) {
    if (!null_pages[i]) continue;
    // parquet-mr and Polars also mark pages without bounds as null, so the count must agree.
    const int64_t rows = pages[i].rows;
    pages[i] = {.rows = rows, .nulls = pages[i].nulls == rows ? rows : -1};
  }
  return true;
}

}  // namespace

std::vector<PageLocation> read_offset_index(const Input& input, const Footer& footer, size_t group,
                                            uint32_t column) {
  return read_offset_index(input, ChunkInfo(footer, group, column));
}

std::vector<PageLocation> read_offset_index(const Input& input, const ChunkInfo& info) {
  const std::vector<uint8_t> bytes = info.read(input, info.offset_index, ModuleType::kOffsetIndex);
  ThriftReader reader(bytes.data(), bytes.size());
  std::vector<PageLocation> pages;
  for (ThriftField field; reader.next(field);) {
    if (field.tag() == tag(1, Wire::kList)) {
      read_locations(reader, info, pages);
    } else {
      reader.skip(field.type);
    }
  }
  if (reader.failed() || !end_with_chunk(pages, info.chunk())) return {};
  return pages;
}

ColumnIndex read_column_index(const Input& input, const ChunkInfo& info,
                              std::span<const PageLocation> locations) {
  if (locations.empty()) return {};
  ColumnIndex index{info.read(input, info.column_index, ModuleType::kColumnIndex),
                    std::vector<Statistics>(locations.size())};
  int64_t end = info.statistics.rows;
  for (size_t i = locations.size(); i-- != 0; end = locations[i].first_row) {
    index.pages[i].rows = end - locations[i].first_row;
  }
  if (!read_page_statistics({index.bytes.data(), index.bytes.size()}, index.pages)) return {};
  return index;
}

}  // namespace parquetry
