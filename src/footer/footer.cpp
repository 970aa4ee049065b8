#include "footer/footer.hpp"

#include <fmt/format.h>

#include <cstring>
#include <span>

#include "device/host_memory.hpp"
#include "fetch/input.hpp"
#include "footer/thrift.hpp"
#include "parquetry/error.hpp"

namespace parquetry {
namespace {

static_assert(kMaxFooterBytes <= ThriftReader::kMaxSize);

constexpr std::string_view kMagic = "PAR1";
constexpr std::string_view kEncryptedMagic = "PARE";
/// The footer's length, and the magic.
constexpr int64_t kTrailerSize = 4 + kMagicSize;

[[noreturn]] void refuse_encrypted() {
  throw UnsupportedError("the file is encrypted, and parquetry doesn't decrypt");
}

[[noreturn]] void refuse_ending(const Input& input) {
  uint8_t head[kMagicSize];
  input.read(0, head);
  if (std::memcmp(head, kMagic.data(), kMagicSize) == 0) {
    throw CorruptFileError(
        "the file starts with PAR1 but doesn't end with it: it may be cut short");
  }
  throw CorruptFileError("not a Parquet file: it neither starts nor ends with PAR1");
}

/// The footer's length, from the trailer that lies just before `end`.
int64_t footer_size(const Input& input, const uint8_t* end) {
  const std::string_view magic(reinterpret_cast<const char*>(end - kMagicSize), kMagicSize);
  if (magic == kEncryptedMagic) refuse_encrypted();
  if (magic != kMagic) refuse_ending(input);
  const int64_t size = load_u32(end - kTrailerSize);
  if (size > input.size() - kTrailerSize - kMagicSize) {
    throw CorruptFileError(
        fmt::format("a footer of {} bytes doesn't fit a file of {}", size, input.size()));
  }
  if (size > kMaxFooterBytes) {
    throw LimitError(
        fmt::format("the footer has {} bytes, and the limit is {}", size, kMaxFooterBytes));
  }
  return size;
}

/// The footer's bytes: in place if the host can read them there, else in `storage`.
std::span<const uint8_t> load_footer(const Input& input, int64_t tail_size,
                                     HostArray<uint8_t>& storage) {
  const int64_t file_size = input.size();
  if (file_size < kMagicSize + kTrailerSize) {
    throw CorruptFileError(fmt::format("not a Parquet file: it has only {} bytes", file_size));
  }
  const uint8_t* file = input.in_place(DeviceId{});
  const int64_t held = file != nullptr ? file_size : lesser(file_size, tail_size);
  if (file == nullptr) {
    storage = HostArray<uint8_t>(held);
    input.read(file_size - held, {storage.data(), static_cast<size_t>(held)});
  }
  const uint8_t* tail = file != nullptr ? file : storage.data();
  const int64_t size = footer_size(input, tail + held);
  const int64_t missing = size + kTrailerSize - held;
  if (missing <= 0) return {tail - missing, static_cast<size_t>(size)};

  HostArray<uint8_t> whole(missing + held);
  input.read(file_size - held - missing, {whole.data(), static_cast<size_t>(missing)});
  std::memcpy(whole.data() + missing, tail, held);
  storage = std::move(whole);
  return {storage.data(), static_cast<size_t>(size)};
}

void read_key_values(ThriftReader& reader, Footer& footer) {
  // Views here, and strings in each copy of the Arrow schema.
  constexpr size_t kHeapPerPair = 256;
  const uint32_t count = reader.list(Wire::kStruct);
  expect_heap_growth(kHeapPerPair * (footer.key_values.size() + count));
  for (uint32_t left = count; left != 0 && !reader.failed(); --left) {
    std::optional<std::string_view> key;
    std::string_view value;
    for (ThriftField field; reader.next(field);) {
      if (field.tag() == tag(1, Wire::kBinary)) {
        key = reader.text();
      } else if (field.tag() == tag(2, Wire::kBinary)) {
        value = reader.text();
      } else {
        reader.skip(field.type);
      }
    }
    if (key) {
      footer.key_values.emplace_back(*key, value);
    } else {
      reader.fail();
    }
  }
}

/// Where a failed reader stopped, in the words of an error.
std::string describe_place(const ThriftField& field, const Footer& footer) {
  if (field.id == 2) return ", in the schema";
  if (field.id == 4) return fmt::format(", in row group {}", footer.row_groups.size());
  return field.id == 5 ? ", in the key-value metadata" : "";
}

void read_file_metadata(std::span<const uint8_t> bytes, Footer& footer) {
  ThriftReader reader(bytes.data(), bytes.size());
  bool has_row_groups = false;
  std::string place;
  for (ThriftField field; reader.next(field);) {
    switch (field.tag()) {
      case tag(2, Wire::kList):
        footer.schema = read_schema_tree(reader);
        break;
      case tag(4, Wire::kList):
        if (std::exchange(has_row_groups, true)) reader.fail();
        footer.row_groups = read_row_groups(reader);
        break;
      case tag(5, Wire::kList):
        read_key_values(reader, footer);
        break;
      case tag(6, Wire::kBinary):
        footer.created_by = reader.text();
        break;
      case tag(7, Wire::kList):
        footer.column_orders = reader.position();
        reader.skip(field.type);
        break;
      case tag(8, Wire::kStruct):
        refuse_encrypted();
      default:
        reader.skip(field.type);
    }
    if (reader.failed()) place = describe_place(field, footer);
  }
  if (reader.failed()) {
    throw CorruptFileError(fmt::format("the footer is malformed at byte {} of its {}{}",
                                       reader.position(), bytes.size(), place));
  }
  if (footer.schema.nodes.empty()) throw CorruptFileError("the footer has no schema");
  if (!has_row_groups) throw CorruptFileError("the footer has no list of row groups");
}

void check_row_groups(const Footer& footer) {
  const size_t columns = footer.schema.columns.size();
  int64_t rows = 0;
  for (size_t index = 0; index < footer.row_groups.size(); ++index) {
    const RowGroup& group = footer.row_groups[index];
    if (group.chunks.size() != columns) {
      throw CorruptFileError(fmt::format("row group {} has {} columns, and the schema has {}",
                                         index, group.chunks.size(), columns));
    }
    if (group.rows < 0 || __builtin_add_overflow(rows, group.rows, &rows)) {
      throw CorruptFileError(fmt::format("row group {} claims {} rows", index, group.rows));
    }
  }
}

}  // namespace

std::optional<std::string_view> Footer::value_of(std::string_view key) const {
  for (const auto& [name, value] : key_values) {
    if (name == key) return value;
  }
  return std::nullopt;
}

void fill_footer(Footer& footer, const Input& input, int64_t tail_size) {
  const std::span<const uint8_t> bytes = load_footer(input, tail_size, footer.storage);
  footer.offset = input.size() - kTrailerSize - std::ssize(bytes);
  footer.bytes = {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  read_file_metadata(bytes, footer);
  check_row_groups(footer);
  expect_heap_growth(bytes.size());  // for copies of its text
  // The footer is the slack after the last page. One that describes a chunk is never this short.
  if (bytes.size() < kSlackAfter && !footer.schema.columns.empty() && !footer.row_groups.empty()) {
    throw CorruptFileError(fmt::format("a footer of {} bytes is too short", bytes.size()));
  }
}

Footer read_footer(const Input& input, int64_t tail_size) {
  Footer footer;
  fill_footer(footer, input, tail_size);
  return footer;
}

}  // namespace parquetry
