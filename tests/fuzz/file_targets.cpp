// The targets whose input holds a footer.
#include <sys/mman.h>
#include <unistd.h>

#include <bit>

#include "checked_read.hpp"
#include "parquetry/arrow_handle.hpp"
#include "targets.hpp"
#include "thrift_writer.hpp"
#include "valid_arrow.hpp"

namespace parquetry::fuzz {
namespace {

std::string to_base64(std::string_view bytes) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  uint32_t bits = 0;
  int held = 0;
  for (const char byte : bytes) {
    bits = bits << 8 | static_cast<uint8_t>(byte);
    for (held += 8; held >= 6; held -= 6) text += kDigits[bits >> (held - 6) & 63];
  }
  if (held != 0) text += kDigits[bits << (6 - held) & 63];
  return text;
}

/// All that a footer is asked for before any page is.
void open_without_rows(const std::vector<char>& file) {
  const Outcome described = outcome_of([&] {
    ArrowHandle<ArrowSchema> schema;
    metadata(source_of(file)).export_schema(schema.get());
    require_valid(*schema);
  });
  if (described != Outcome::kWhole) return;
  Request request(0xA5);
  request.options.num_rows = 0;
  checked_read({source_of(file)}, request);
}

/// A path is fetched, where a buffer is read in place.
std::filesystem::path as_path(const std::vector<char>& file) {
  static const int descriptor = memfd_create("fuzz", 0);
  require(ftruncate(descriptor, std::ssize(file)) == 0 &&
              pwrite(descriptor, file.data(), file.size(), 0) == std::ssize(file),
          "the file is written");
  return "/proc/self/fd/" + std::to_string(descriptor);
}

Literal draw_literal(Choices& choices, const ColumnMetadata& column) {
  const auto number = static_cast<int32_t>(choices.number(4));
  const std::string& logical = column.logical_type;
  if (number == -1) return {};
  if (logical.starts_with("DATE")) return Date{number};
  if (logical.starts_with("TIME(")) return TimeOfDay{number};
  if (logical.starts_with("TIMESTAMP") || column.physical_type == "INT96") {
    return Timestamp{number, TimeUnit::kMillisecond, logical.ends_with("UTC)")};
  }
  if (logical.starts_with("DECIMAL")) return Decimal{std::to_string(number) + "e-2"};
  if (column.physical_type == "BOOLEAN") return number % 2 != 0;
  if (column.physical_type.starts_with("INT")) return int64_t{number};
  if (!column.physical_type.ends_with("ARRAY") || logical == "FLOAT16") return number / 4.0;
  return std::string(reinterpret_cast<const char*>(&number), (std::bit_width(0U + number) + 7) / 8);
}

Condition draw_condition(Choices& choices, const ColumnMetadata& column) {
  Condition condition{column.path, static_cast<Comparison>(choices.byte() % 10)};
  const bool set = condition.comparison >= Comparison::kIn;
  const int count = condition.comparison >= Comparison::kIsNull ? 0 : set ? 2 : 1;
  for (int i = 0; i < count; ++i) condition.values.push_back(draw_literal(choices, column));
  return condition;
}

/// Whether an option names a column, which the file's types may make a bad argument.
bool draw_options(Choices choices, const Metadata& footer, ReadOptions& options) {
  const uint32_t wanted = choices.byte();
  const auto column = [&]() -> const ColumnMetadata& {
    return footer.columns[choices.byte() % footer.columns.size()];
  };
  if ((wanted & 1) != 0) options.position_column = "position";
  if ((wanted & 2) != 0) options.match_by_id = true;
  if ((wanted & 4) != 0) options.int96_unit = TimeUnit::kMillisecond;
  if ((wanted & 8) != 0 && !footer.row_groups.empty() && !options.row_mask) {
    options.row_groups = {std::ssize(footer.row_groups) - 1, 0};
  }
  if (footer.columns.empty()) return options.position_column.has_value();
  if ((wanted & 16) != 0) options.read_binary = {column().path};
  if ((wanted & 32) != 0) options.columns = {column().path, column().path};
  if ((wanted & 64) != 0) options.filters = {{draw_condition(choices, column())}};
  if ((wanted & 128) != 0) {
    options.filters.emplace_back();
    for (int i = 0; i < 2; ++i) options.filters.back().push_back(draw_condition(choices, column()));
  }
  return (wanted & 0xF1) != 0 || !options.read_dictionary.empty();
}

std::string first_strings(const Metadata& footer) {
  const auto found =
      std::ranges::find(footer.columns, "BYTE_ARRAY", &ColumnMetadata::physical_type);
  return found == footer.columns.end() ? "" : found->path;
}

}  // namespace

void fuzz_footer(Parts input) { open_without_rows(make_file("", input.next())); }

void fuzz_arrow_schema(Parts input) {
  std::string footer(input.next());
  const Struct pair = Struct().text(1, "ARROW:schema").text(2, to_base64(input.next()));
  // In place of the end of the struct: field 5, with its id in full.
  if (!footer.empty()) footer.pop_back();
  footer += static_cast<char>(Wire::kList) + zigzag(5) + list_head(Wire::kStruct, 1) + pair.bytes();
  open_without_rows(make_file("", footer + '\0'));
}

void fuzz_read(Parts input) {
  const Choices selection(input.next());
  Choices more(input.next());
  const std::string_view data = input.next();
  const std::vector<char> file = make_file(data, input.next());
  const std::vector<char> second = make_file(data, input.empty() ? "" : input.next());
  Metadata footer;
  if (outcome_of([&] { footer = metadata(source_of(file)); }) != Outcome::kWhole) return;

  const uint32_t form = more.byte();
  Sources sources{(form & 1) != 0 ? Source(as_path(file)) : source_of(file)};
  if ((form & 2) != 0) sources.emplace_back(source_of(second));
  // A mask needs the rows of all files.
  Request request(selection, sources.size() == 1 ? footer.num_rows : INT64_MAX,
                  first_strings(footer));
  const bool names_columns = draw_options(more, footer, request.options);
  try {
    checked_read(sources, request);
  } catch (const std::invalid_argument& error) {
    require(names_columns, error.what());
  }
}

}  // namespace parquetry::fuzz
