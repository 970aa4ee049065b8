#include "finding.hpp"

#include <fmt/format.h>

#include <charconv>

#include "footer/printable.hpp"
#include "footer/schema_tree.hpp"
#include "text.hpp"

namespace parquetry::cli {
namespace {

bool take(std::string_view& text, std::string_view start) {
  if (!text.starts_with(start)) return false;
  text.remove_prefix(start.size());
  return true;
}

std::optional<int64_t> take_number(std::string_view& text, std::string_view before) {
  if (!take(text, before)) return std::nullopt;
  int64_t number = 0;
  text.remove_prefix(std::from_chars(text.begin(), text.end(), number).ptr - text.begin());
  return number;
}

/// A name may hold anything, so only the schema tells where it ends.
std::optional<std::string> take_column(std::string_view& text, const SchemaTree& tree,
                                       uint32_t top) {
  if (!take(text, "column '")) return std::nullopt;
  std::optional<std::string> column;
  size_t longest = 0;
  for (uint32_t node = std::max(top, 1U); node < tree.nodes[top].end; ++node) {
    const std::string quoted = printable(tree.path(node)) + '\'';
    if (quoted.size() <= longest || !text.starts_with(quoted)) continue;
    column = tree.path(node);
    longest = quoted.size();
  }
  text.remove_prefix(longest);
  return column;
}

std::string json_number(std::optional<int64_t> number) {
  return number ? fmt::to_string(*number) : "null";
}

}  // namespace

Finding finding_of(const std::exception& error, std::string_view path) {
  const std::string message = message_of(error);
  std::string_view rest = message;
  take(rest, printable(path) + ": ");
  return {status_of(error), std::string(rest)};
}

Finding finding_of(const std::exception& error, std::string_view path, const SchemaTree& tree,
                   uint32_t node) {
  Finding finding = finding_of(error, path);
  std::string_view rest = finding.message;
  finding.row_group = take_number(rest, "row group ");
  take(rest, ", ");
  finding.column = take_column(rest, tree, node);
  finding.page = take_number(rest, ", page ");
  return finding;
}

ExitStatus gravest(std::span<const Finding> findings) {
  ExitStatus status = kSuccess;
  for (const Finding& finding : findings) status = graver(status, finding.kind);
  return status;
}

std::string json_of(std::span<const Finding> findings) {
  std::string json = "[";
  for (const Finding& finding : findings) {
    if (&finding != findings.data()) json += ',';
    json += fmt::format(R"({{"kind":"{}","row_group":{},"column":)", kind_name(finding.kind),
                        json_number(finding.row_group));
    if (finding.column) {
      append_json_string(json, *finding.column);
    } else {
      json += "null";
    }
    json += fmt::format(R"(,"page":{},"message":)", json_number(finding.page));
    append_json_string(json, finding.message);
    json += '}';
  }
  return json + ']';
}

}  // namespace parquetry::cli
