#include "cat.hpp"

#include "column_text.hpp"
#include "output.hpp"
#include "parquetry/arrow_handle.hpp"
#include "parquetry/parquetry.hpp"
#include "records.hpp"

namespace parquetry::cli {
namespace {

Record names_of(const ColumnText& table) {
  Record names;
  for (const ColumnText& column : table.children()) names.emplace_back(column.name());
  return names;
}

Record record_of(const ColumnText& table, int64_t row) {
  Record record;
  record.reserve(table.children().size());
  for (const ColumnText& column : table.children()) {
    record.push_back(column.is_null(row) ? std::nullopt : std::optional(column.text(row)));
  }
  return record;
}

void print_table(const ColumnText& table, int64_t rows, size_t max_width) {
  std::vector<AlignedColumn> columns;
  for (const ColumnText& column : table.children()) {
    columns.push_back({.to_right = column.is_numeric()});
  }
  AlignedWriter writer(std::move(columns), max_width);
  // Two passes, so that the text of a large table is never all in memory.
  writer.make_room(names_of(table));
  for (int64_t row = 0; row < rows; ++row) writer.make_room(record_of(table, row));
  writer.write(names_of(table));
  writer.write_rule();
  for (int64_t row = 0; row < rows; ++row) writer.write(record_of(table, row));
}

void print_csv(const ColumnText& table, int64_t rows) {
  write_csv(names_of(table));
  for (int64_t row = 0; row < rows; ++row) write_csv(record_of(table, row));
}

void print_json_lines(const ColumnText& table, int64_t rows) {
  std::string line;
  for (int64_t row = 0; row < rows; ++row) {
    line.clear();
    table.append_json(line, row);
    write_line(line);
  }
}

}  // namespace

void cat(const CatOptions& options) {
  ArrowHandle<ArrowSchema> schema;
  ArrowHandle<ArrowDeviceArray> data;
  read(options.file, options.read).to_cpu().export_table(schema.get(), data.get());
  const ColumnText table(*schema, data->array);
  const int64_t rows = data->array.length;
  if (options.format == Format::kTable) print_table(table, rows, options.max_width);
  if (options.format == Format::kJsonLines) print_json_lines(table, rows);
  if (options.format == Format::kCsv) print_csv(table, rows);
  flush_output();
}

}  // namespace parquetry::cli
