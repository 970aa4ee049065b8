#include "cat.hpp"

#include <deque>
#include <functional>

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

/// A batch in host memory.
struct Batch {
  explicit Batch(const Table& table) : text(exported(table)) {}

  [[nodiscard]] int64_t rows() const { return data->array.length; }

  ArrowHandle<ArrowSchema> schema;
  ArrowHandle<ArrowDeviceArray> data;
  ColumnText text;

 private:
  ColumnText exported(const Table& table) {
    table.to_cpu().export_table(schema.get(), data.get());
    return {*schema, data->array};
  }
};

/// Empty at the end.
std::deque<Batch> next_batches(Scan& batches, int64_t least_rows) {
  std::deque<Batch> taken;
  while (least_rows > 0) {
    const std::optional<Table> table = batches.next();
    if (!table) break;
    least_rows -= taken.emplace_back(*table).rows();
  }
  return taken;
}

void for_each_record(const std::deque<Batch>& batches,
                     const std::function<void(const Record&)>& work) {
  for (const Batch& batch : batches) {
    for (int64_t row = 0; row < batch.rows(); ++row) work(record_of(batch.text, row));
  }
}

void print_table(Scan& batches, size_t max_width) {
  constexpr int64_t kAlignedRows = 100'000;
  std::deque<Batch> taken = next_batches(batches, kAlignedRows);
  const Record names = names_of(taken.front().text);
  std::vector<AlignedColumn> columns;
  for (const ColumnText& column : taken.front().text.children()) {
    columns.push_back({.to_right = column.is_numeric()});
  }
  AlignedWriter writer(std::move(columns), max_width);
  writer.make_room(names);
  for (bool first = true; !taken.empty(); taken = next_batches(batches, kAlignedRows)) {
    // Two passes, so that their text is never all in memory.
    for_each_record(taken, [&](const Record& record) { writer.make_room(record); });
    if (std::exchange(first, false)) {
      writer.write(names);
      writer.write_rule();
    }
    for_each_record(taken, [&](const Record& record) { writer.write(record); });
  }
}

void print_csv(Scan& batches) {
  std::deque<Batch> taken = next_batches(batches, 1);
  write_csv(names_of(taken.front().text));
  for (; !taken.empty(); taken = next_batches(batches, 1)) for_each_record(taken, write_csv);
}

void print_json_lines(Scan& batches) {
  std::string line;
  while (const std::optional<Table> table = batches.next()) {
    const Batch batch(*table);
    for (int64_t row = 0; row < batch.rows(); ++row) {
      line.clear();
      batch.text.append_json(line, row);
      write_line(line);
    }
  }
}

}  // namespace

void cat(const CatOptions& options) {
  constexpr int64_t kBatchBytes = 64 << 20;
  const ScanOptions limits{.batch_bytes = kBatchBytes, .memory_limit = options.memory_limit};
  const Sources sources(options.files.begin(), options.files.end());
  Scan batches = sources.size() == 1 ? scan(sources[0], options.read, limits)
                                     : scan(sources, options.read, limits);
  if (options.format == Format::kTable) print_table(batches, options.max_width);
  if (options.format == Format::kJsonLines) print_json_lines(batches);
  if (options.format == Format::kCsv) print_csv(batches);
  flush_output();
}

}  // namespace parquetry::cli
