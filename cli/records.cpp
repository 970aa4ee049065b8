#include "records.hpp"

#include <unistd.h>

#include <algorithm>

#include "footer/printable.hpp"
#include "output.hpp"
#include "text.hpp"

namespace parquetry::cli {
namespace {

Cell cell_of(const std::optional<std::string>& field, size_t max_width) {
  return make_cell(field ? std::string_view(*field) : "null", max_width);
}

}  // namespace

void write_csv(const Record& record) {
  static const bool on_terminal = isatty(STDOUT_FILENO) != 0;
  std::string line;
  for (const auto& field : record) {
    if (&field != record.data()) line += ',';
    if (field) append_csv_field(line, on_terminal ? printable(*field) : *field);
  }
  write_line(line);
}

void AlignedWriter::make_room(const Record& record) {
  for (size_t i = 0; i < columns_.size(); ++i) {
    columns_[i].width = std::max(columns_[i].width, cell_of(record.at(i), max_width_).width);
  }
}

void AlignedWriter::write(const Record& record) const {
  std::string line;
  for (size_t i = 0; i < columns_.size(); ++i) {
    const AlignedColumn& column = columns_[i];
    const Cell cell = cell_of(record.at(i), max_width_);
    const size_t padding = column.width - std::min(column.width, cell.width);
    if (i > 0) line += "  ";
    if (column.to_right) line.append(padding, ' ');
    line += cell.text;
    if (!column.to_right && i + 1 < columns_.size()) line.append(padding, ' ');
  }
  write_line(line);
}

void AlignedWriter::write_rule() const {
  Record rule;
  for (const AlignedColumn& column : columns_) rule.emplace_back(std::string(column.width, '-'));
  write(rule);
}

}  // namespace parquetry::cli
