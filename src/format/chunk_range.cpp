#include "format/chunk_range.hpp"

#include "base/fault_error.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "format/encryption.hpp"
#include "format/format_names.hpp"

namespace parquetry {
namespace {

/// More than any dictionary page's header takes.
constexpr int64_t kDictionaryHeaderRoom = 100;

/// parquet-mr left the dictionary page's header out of a chunk's size until 1.2.9, and did not
/// always give its version then.
bool omits_dictionary_header(std::string_view created_by) {
  constexpr std::string_view kVersioned = "parquet-mr version ";
  if (!created_by.starts_with(kVersioned)) return created_by == "parquet-mr";
  std::array<int, 3> version{};
  const char* at = created_by.data() + kVersioned.size();
  const char* end = created_by.data() + created_by.size();
  for (int& number : version) {
    at = std::from_chars(at, end, number).ptr;
    if (at != end) ++at;
  }
  return version < std::array{1, 2, 9};
}

}  // namespace

/// Either offset may be 0 for a kind of page that the chunk doesn't have.
int64_t first_page(const Chunk& chunk) {
  const int64_t dictionary = chunk.dictionary_offset;
  const bool first =
      dictionary >= kMagicSize && (dictionary < chunk.data_offset || chunk.data_offset == 0);
  return first ? dictionary : chunk.data_offset;
}

ChunkRange locate_chunk(const Footer& footer, int64_t group, uint32_t column) {
  const Chunk& chunk = footer.row_groups[group].chunks[column];
  if (chunk.locked) Encryption::refuse_locked(footer, group, column);
  if (chunk.external) {
    throw UnsupportedError("its pages are in another file", chunk_location(footer, group, column));
  }
  const int64_t offset = first_page(chunk);
  const int64_t size = chunk.compressed_size;
  if (offset < kMagicSize || size <= 0 || size > footer.offset - offset) {
    throw CorruptFileError(
        fmt::format("its {} bytes at offset {} are not within the file's data, {} to {}", size,
                    offset, kMagicSize, footer.offset),
        chunk_location(footer, group, column));
  }
  const bool is_old = footer.encryption == nullptr && omits_dictionary_header(footer.created_by);
  const int64_t spare = is_old ? kDictionaryHeaderRoom : 0;
  const int64_t dictionary_size = std::clamp(chunk.data_offset, offset, offset + size) - offset;
  const auto pages = static_cast<uint32_t>(chunk.pages < size ? chunk.pages : 0);
  return {offset,      std::min(size + spare, footer.offset - offset), chunk.num_values, pages,
          chunk.codec, static_cast<uint32_t>(dictionary_size)};
}

ChunkRange readable_chunk(const Footer& footer, int64_t group, uint32_t column) {
  const Chunk& chunk = footer.row_groups[group].chunks[column];
  const int64_t rows = footer.row_groups[group].rows;
  const SchemaNode& node = footer.schema.nodes[footer.schema.columns[column]];
  const auto location = [&] { return chunk_location(footer, group, column); };
  if (chunk.locked) Encryption::refuse_locked(footer, group, column);
  // Its symbol table is a page that the footer's offsets don't lead to.
  if ((chunk.encodings >> static_cast<uint32_t>(Encoding::kFsst) & 1) != 0) {
    throw UnsupportedError("parquetry doesn't read the encoding FSST", location());
  }
  if (chunk.codec == Codec::kLzo || chunk.codec > Codec::kLz4Raw) {
    throw UnsupportedError("parquetry doesn't read the codec " + name_of(chunk.codec), location());
  }
  if (chunk.physical != node.physical) {
    throw CorruptFileError(
        fmt::format("its type, {}, is not the schema's", name_of(chunk.physical)), location());
  }
  if (chunk.num_values < rows) {
    throw CorruptFileError(fmt::format("it has {} values for {} rows", chunk.num_values, rows),
                           location());
  }
  if (node.repetition_level == 0 && chunk.num_values != rows) {
    refuse_vectors(footer.schema, footer.schema.columns[column]);
    throw CorruptFileError(describe(Fault::kRowCount), location());
  }
  return locate_chunk(footer, group, column);
}

int64_t likely_pages(uint32_t stated, int64_t bytes, int64_t rows) {
  constexpr int64_t kUsualPageRows = 20'000;
  constexpr int64_t kUsualPageBytes = 1 << 20;
  return stated != 0 ? stated : 1 + std::max(rows / kUsualPageRows, bytes / kUsualPageBytes);
}

ErrorLocation chunk_location(const Footer& footer, int64_t group, uint32_t column) {
  return {.row_group = group, .column = footer.schema.path(footer.schema.columns[column])};
}

void refuse_page(ErrorLocation chunk, uint64_t page, Fault fault, Encoding encoding) {
  chunk.page = page;
  if (fault >= Fault::kInt96Range && fault <= Fault::kTimestampRange) {
    throw ValueLimitError(fault, chunk);
  }
  if (fault == Fault::kLegacyCalendar || fault == Fault::kAlpMode) {
    throw UnsupportedError(describe(fault), chunk);
  }
  if (fault != Fault::kUnknownEncoding) throw CorruptFileError(describe(fault), chunk);
  // A data page may have any of these.
  const bool known = encoding >= Encoding::kRle && encoding <= Encoding::kAlp;
  throw UnsupportedError(fmt::format("{} {}{}", describe(fault), name_of(encoding),
                                     known ? " in a dictionary page" : ""),
                         chunk);
}

}  // namespace parquetry
