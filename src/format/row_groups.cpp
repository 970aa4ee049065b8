#include "format/row_groups.hpp"

#include "format/struct_list.hpp"

namespace parquetry {
namespace {

/// The bytes of a ColumnChunk with statistics, roughly.
constexpr int64_t kTypicalChunkSize = 80;

constexpr uint32_t bit_of(uint32_t id) { return 1U << id; }

uint32_t read_encodings(ThriftReader& reader) {
  uint32_t encodings = 0;
  for (uint32_t left = reader.list(Wire::kI32); left != 0 && !reader.failed(); --left) {
    encodings |= bit_of(min_of(static_cast<uint32_t>(reader.i32()), 31U));
  }
  return encodings;
}

uint32_t read_page_count(ThriftReader& reader) {
  uint32_t pages = 0;
  for (uint32_t left = reader.list(Wire::kStruct); left != 0 && !reader.failed(); --left) {
    for (ThriftField field; reader.next(field);) {
      if (field.type != Wire::kI32) {
        reader.skip(field.type);
      } else if (const int32_t number = reader.i32(); field.id == 3) {
        pages += static_cast<uint32_t>(number);
      }
    }
  }
  return pages;
}

/// False if a field that a read needs is missing.
bool read_column_metadata(ThriftReader& reader, Chunk& chunk) {
  constexpr uint32_t kNeeded = bit_of(1) | bit_of(4) | bit_of(5) | bit_of(7) | bit_of(9);
  uint32_t seen = 0;
  for (ThriftField field; reader.next(field);) {
    switch (field.tag()) {
      case tag(1, Wire::kI32):
        chunk.physical = to_enum<PhysicalType>(reader.i32());
        break;
      case tag(2, Wire::kList):
        chunk.encodings = read_encodings(reader);
        break;
      case tag(4, Wire::kI32):
        chunk.codec = to_enum<Codec>(reader.i32());
        break;
      case tag(5, Wire::kI64):
        chunk.num_values = reader.i64();
        break;
      case tag(6, Wire::kI64):
        chunk.uncompressed_size = reader.i64();
        break;
      case tag(7, Wire::kI64):
        chunk.compressed_size = reader.i64();
        break;
      case tag(9, Wire::kI64):
        chunk.data_offset = reader.i64();
        break;
      case tag(11, Wire::kI64):
        chunk.dictionary_offset = reader.i64();
        break;
      case tag(13, Wire::kList):
        chunk.pages = read_page_count(reader);
        break;
      default:
        reader.skip(field.type);
        continue;
    }
    seen |= bit_of(field.id);
  }
  return (seen & kNeeded) == kNeeded;
}

/// Flattened, with a reader of its own, so that the reader's position stays in a register.
[[gnu::flatten]] Chunk read_chunk(ThriftReader& shared_reader) {
  ThriftReader reader = shared_reader;
  Chunk chunk{.position = reader.position()};
  bool described = false;
  for (ThriftField field; reader.next(field);) {
    if (field.tag() == tag(3, Wire::kStruct)) {
      described = read_column_metadata(reader, chunk);
    } else if (field.tag() == tag(1, Wire::kBinary)) {
      chunk.external = !reader.text().empty();
    } else {
      chunk.encrypted |= field.tag() == tag(8, Wire::kStruct);
      reader.skip(field.type);
    }
  }
  chunk.locked = chunk.encrypted;
  if (!described && !chunk.encrypted) reader.fail();
  shared_reader = reader;
  return chunk;
}

RowGroup read_row_group(ThriftReader& reader, int64_t chunk_size) {
  RowGroup group;
  uint32_t seen = 0;
  for (ThriftField field; reader.next(field);) {
    if (field.tag() == tag(1, Wire::kList)) {
      const uint32_t count = reader.list(Wire::kStruct);
      group.chunks = read_struct_list<Chunk>(reader, count, chunk_size, read_chunk);
    } else if (field.tag() == tag(3, Wire::kI64)) {
      group.rows = reader.i64();
    } else {
      reader.skip(field.type);
      continue;
    }
    seen |= bit_of(field.id);
  }
  if (seen != (bit_of(1) | bit_of(3))) reader.fail();
  return group;
}

}  // namespace

bool parse_column_metadata(std::span<const uint8_t> bytes, Chunk& chunk) {
  ThriftReader reader(bytes.data(), bytes.size());
  return read_column_metadata(reader, chunk) && !reader.failed();
}

HostVector<RowGroup> read_row_groups(ThriftReader& reader) {
  const uint32_t count = reader.list(Wire::kStruct);
  if (count == 0) return {};
  // Only one of the two lists is split. Guesses inside wrong guesses could take quadratic time.
  const int64_t chunk_size = count < kLeastSplitStructs ? kTypicalChunkSize : 0;
  return read_struct_list<RowGroup>(reader, count, reader.left() / count, [=](ThriftReader& group) {
    return read_row_group(group, chunk_size);
  });
}

}  // namespace parquetry
