#include "api/partitioning.hpp"

#include <fmt/format.h>

#include <memory>
#include <optional>
#include <stdexcept>
#include <string>

#include "base/text.hpp"
#include "column/export.hpp"
#include "format/type_names.hpp"
#include "parquetry/arrow_handle.hpp"

namespace parquetry {
namespace {

/// Takes the name of a type, and the comma after it, from the front of `text`.
std::optional<DataType> take_type(std::string_view& text) {
  size_t end = text.find_first_of(",([");
  if (end != text.npos && text[end] != ',') end = text.find(',', text.find_first_of(")]"));
  std::optional<DataType> type = parse_type_name(text.substr(0, end));
  text = end == text.npos ? "" : text.substr(end + 1);
  return type;
}

}  // namespace

Partitioning parse_partitioning(std::string_view text) {
  if (text == "hive" || text == "none") return {.hive = text == "hive"};
  Schema schema;
  do {
    const size_t colon = text.find(':');
    std::string_view rest = colon == text.npos ? "" : text.substr(colon + 1);
    const std::optional<DataType> type = take_type(rest);
    if (!type) {
      throw std::invalid_argument(
          fmt::format("partitioning must be hive, none, or keys with their types, such as "
                      "zip:string,day:date32,at:timestamp[us]; '{}' is none of these",
                      printable(text)));
    }
    const size_t start = text.find_first_not_of(' ');
    schema.fields.push_back(
        {.name = std::string(text.substr(start, colon - start)), .type = *type, .nullable = true});
    text = rest;
  } while (!text.empty());
  auto exported = std::make_shared<ArrowHandle<ArrowSchema>>();
  export_schema(schema, exported->get());
  return {.schema = {exported, exported->get()}};
}

}  // namespace parquetry
