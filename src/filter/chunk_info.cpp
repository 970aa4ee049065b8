#include "filter/chunk_info.hpp"

#include <cmath>
#include <cstring>

#include "base/errors.hpp"
#include "base/host_memory.hpp"
#include "format/thrift.hpp"
#include "io/decrypted_input.hpp"

namespace parquetry {
namespace {

void read_statistics(ThriftReader& reader, Statistics& statistics) {
  for (ThriftField field; reader.next(field);) {
    switch (field.tag()) {
      case tag(1, Wire::kBinary):
        statistics.deprecated.max = reader.text();
        break;
      case tag(2, Wire::kBinary):
        statistics.deprecated.min = reader.text();
        break;
      case tag(3, Wire::kI64):
        statistics.nulls = reader.i64();
        break;
      case tag(5, Wire::kBinary):
        statistics.bounds.max = reader.text();
        break;
      case tag(6, Wire::kBinary):
        statistics.bounds.min = reader.text();
        break;
      case tag(9, Wire::kI64):
        statistics.nans = reader.i64();
        break;
      default:
        reader.skip(field.type);
    }
  }
}

/// A missing corner stays a NaN.
BoundingBox read_box(ThriftReader& reader) {
  double values[] = {NAN, NAN, NAN, NAN};
  for (ThriftField field; reader.next(field);) {
    if (field.type == Wire::kDouble && field.id - 1 < 4 && reader.left() >= 8)
      std::memcpy(values + field.id - 1, reader.rest(), sizeof(double));
    reader.skip(field.type);
  }
  return {.min_x = values[0], .min_y = values[2], .max_x = values[1], .max_y = values[3]};
}

void read_geospatial_statistics(ThriftReader& reader, Statistics& statistics) {
  for (ThriftField field; reader.next(field);) {
    if (field.tag() != tag(1, Wire::kStruct)) {
      reader.skip(field.type);
    } else if (const BoundingBox box = read_box(reader); box.is_valid()) {
      statistics.box = box;
    }
  }
}

void read_column_metadata(ThriftReader& reader, ChunkInfo& info) {
  for (ThriftField field; reader.next(field);) {
    if (field.tag() == tag(12, Wire::kStruct)) {
      read_statistics(reader, info.statistics);
    } else if (field.tag() == tag(14, Wire::kI64)) {
      info.bloom_filter.offset = reader.i64();
    } else if (field.tag() == tag(15, Wire::kI32)) {
      info.bloom_filter.size = reader.i32();
    } else if (field.tag() == tag(17, Wire::kStruct)) {
      read_geospatial_statistics(reader, info.statistics);
    } else {
      reader.skip(field.type);
    }
  }
}

}  // namespace

ChunkInfo::ChunkInfo(const Footer& footer, size_t group, uint32_t column)
    : footer(footer),
      group(group),
      column(column),
      statistics{.rows = footer.row_groups[group].rows} {
  // Nothing that its offsets lead to can be used, and the read will refuse it.
  if (chunk().external || chunk().locked) return;
  ThriftReader reader = footer.reader_at(chunk().position);
  for (ThriftField field; reader.next(field);) {
    switch (field.tag()) {
      case tag(3, Wire::kStruct):
        read_column_metadata(reader, *this);
        break;
      case tag(4, Wire::kI64):
        offset_index.offset = reader.i64();
        break;
      case tag(5, Wire::kI32):
        offset_index.size = reader.i32();
        break;
      case tag(6, Wire::kI64):
        column_index.offset = reader.i64();
        break;
      case tag(7, Wire::kI32):
        column_index.size = reader.i32();
        break;
      default:
        reader.skip(field.type);
    }
  }
  if (!chunk().encrypted) return;
  const std::span<const uint8_t> decrypted = footer.encryption->column_metadata(group, column);
  reader = {decrypted.data(), decrypted.size()};
  read_column_metadata(reader, *this);
}

int64_t ChunkInfo::room_at(int64_t offset) const {
  return offset < kMagicSize || offset > footer.offset ? 0 : footer.offset - offset;
}

std::vector<uint8_t> ChunkInfo::read(const Input& input, Extent extent, ModuleType type) const {
  if (extent.size <= 0 || extent.size > room_at(extent.offset)) return {};
  // An index may spend 7 bytes on a page, and its parsed form takes some 250.
  expect_heap_growth(size_t{40} * extent.size);
  if (chunk().encrypted) {
    const auto module = read_module(input.stored(), {extent.offset, footer.offset}, extent.size);
    return locating([&] { return chunk_location(footer, static_cast<int64_t>(group), column); },
                    [&] { return footer.encryption->plaintext({type, group, column}, module); });
  }
  std::vector<uint8_t> bytes(extent.size);
  input.stored().read(extent.offset, bytes);
  return bytes;
}

std::vector<ColumnOrder> read_column_orders(const Footer& footer) {
  std::vector<ColumnOrder> orders(footer.schema.columns.size(), ColumnOrder::kNone);
  if (footer.column_orders == 0) return orders;
  ThriftReader reader = footer.reader_at(footer.column_orders);
  if (reader.list(Wire::kStruct) != orders.size()) return orders;
  for (ColumnOrder& order : orders) {
    ThriftField member;
    ThriftReader(reader).next(member);
    order = to_enum<ColumnOrder>(static_cast<int32_t>(member.id));
    reader.skip(Wire::kStruct);
  }
  return orders;
}

}  // namespace parquetry
