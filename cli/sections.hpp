// Lists of facts with named parts, which print as an aligned table or as JSON.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <variant>
#include <vector>

namespace parquetry::cli {

/// A table rounds it: "1.5 MiB".
struct Size {
  std::int64_t bytes = 0;
};

/// One that int64 may not hold, in JSON's form.
struct Number {
  std::string text;
};

/// std::monostate is unknown, or doesn't apply. Text need not be printable.
using Fact = std::variant<std::monostate, bool, std::int64_t, Size, Number, std::string,
                          std::vector<std::string>>;
using Facts = std::vector<Fact>;

struct Section {
  std::string name;
  std::vector<std::string> keys;
  std::size_t rows = 0;
  /// A fact for each key.
  std::function<Facts(std::size_t row)> row;
};

struct Document {
  std::vector<std::pair<std::string, Fact>> summary;
  std::vector<Section> sections;
};

/// Cells are cut to `max_width`, unless it is 0.
void write_table(const Section& section, std::size_t max_width);
void write_json_list(const Section& section);

/// Leaves out what is unknown or empty.
void write_tables(const Document& document);
/// The members of a JSON object, without its braces.
void write_json_members(const Document& document);

}  // namespace parquetry::cli
