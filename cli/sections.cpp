#include "sections.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>
#include <cmath>

#include "output.hpp"
#include "records.hpp"
#include "text.hpp"

namespace parquetry::cli {
namespace {

/// One very long name would otherwise widen every row.
constexpr size_t kMaxWidth = 100;

struct TableText {
  std::string operator()(std::monostate /*unknown*/) const { return ""; }
  std::string operator()(bool yes) const { return yes ? "yes" : "no"; }
  std::string operator()(int64_t number) const { return fmt::to_string(number); }
  std::string operator()(const Number& number) const { return number.text; }
  std::string operator()(const std::string& text) const { return text; }
  std::string operator()(const std::vector<std::string>& words) const {
    return fmt::to_string(fmt::join(words, ","));
  }
  std::string operator()(Size size) const {
    if (size.bytes < 1024) return fmt::format("{} B", size.bytes);
    const auto power = static_cast<int>(std::bit_width(static_cast<uint64_t>(size.bytes)) - 1) / 10;
    return fmt::format("{:.1f} {}iB", std::ldexp(size.bytes, -10 * power), " KMGTPE"[power]);
  }
};

struct JsonText {
  std::string& out;

  void operator()(std::monostate /*unknown*/) const { out += "null"; }
  void operator()(bool yes) const { out += yes ? "true" : "false"; }
  void operator()(int64_t number) const { out += fmt::to_string(number); }
  void operator()(Size size) const { (*this)(size.bytes); }
  void operator()(const Number& number) const { out += number.text; }
  void operator()(const std::string& text) const { append_json_string(out, text); }
  void operator()(const std::vector<std::string>& words) const {
    out += '[';
    for (const std::string& word : words) {
      append_json_string(&word == words.data() ? out : out += ',', word);
    }
    out += ']';
  }
};

void append_member(std::string& out, const std::string& key, const Fact& fact) {
  append_json_string(out, key);
  std::visit(JsonText{out += ':'}, fact);
}

}  // namespace

void write_table(const Section& section, size_t max_width) {
  std::vector<AlignedColumn> columns(section.keys.size());
  Cells keys;
  keys.add(section.keys);
  Cells cells(max_width);
  for (size_t row = 0; row < section.rows; ++row) {
    auto column = columns.begin();
    for (const Fact& fact : section.row(row)) {
      cells.add(std::visit(TableText(), fact));
      column++->to_right |= holds_alternative<int64_t>(fact) || holds_alternative<Size>(fact);
    }
  }
  keys.widen(columns);
  cells.widen(columns);
  write_text(keys.lines(columns));
  write_rule(columns);
  write_text(cells.lines(columns));
}

void write_json_list(const Section& section) {
  write_text("[");
  std::string text;
  for (size_t row = 0; row < section.rows; ++row) {
    text.assign(row == 0 ? 0 : 1, ',');
    const Facts facts = section.row(row);
    for (size_t i = 0; i < facts.size(); ++i) {
      append_member(text += i == 0 ? '{' : ',', section.keys[i], facts[i]);
    }
    write_text(text += '}');
  }
  write_text("]");
}

void write_tables(const Document& document) {
  std::vector<AlignedColumn> columns(2);
  Cells cells;
  for (const auto& [key, fact] : document.summary) {
    if (fact.index() != 0) cells.add(Record{key, std::visit(TableText(), fact)});
  }
  cells.widen(columns);
  write_text(cells.lines(columns));
  for (const Section& section : document.sections) {
    if (section.rows == 0) continue;
    write_line("");
    write_table(section, kMaxWidth);
  }
}

void write_json_members(const Document& document) {
  std::string text;
  for (const auto& [key, fact] : document.summary) {
    append_member(text.empty() ? text : text += ',', key, fact);
  }
  write_text(text);
  for (const Section& section : document.sections) {
    write_text(fmt::format(",\"{}\":", section.name));
    write_json_list(section);
  }
}

}  // namespace parquetry::cli
