#include "variant_check.hpp"

#include <algorithm>
#include <utility>

#include "api/calls.hpp"
#include "base/errors.hpp"
#include "base/host_threads.hpp"
#include "column_text.hpp"
#include "parquetry/arrow_handle.hpp"

namespace parquetry::cli {
namespace {

bool has_variant(const Field& field) {
  return is_variant(field) || std::ranges::any_of(field.children, has_variant);
}

ErrorLocation location_of(const Reader& reader, int64_t row) {
  for (const RowGroupPlace& group : row_groups_of(reader)) {
    row -= group.rows;
    if (row < 0) return {.row_group = group.index};
  }
  return {};
}

/// Printing a value reads all of it. `first` is the batch's first row in the file.
void print_each(const Reader& reader, const ColumnText& batch, int64_t first, int64_t count) {
  constexpr size_t kRowsPerTask = 1024;
  in_blocks(count, kRowsPerTask, [&](size_t begin, size_t end) {
    std::string text;
    for (auto row = static_cast<int64_t>(begin); std::cmp_less(row, end); ++row, text.clear()) {
      locating([&] { return location_of(reader, first + row); },
               [&] { batch.append_json(text, row); });
    }
  });
}

}  // namespace

void check_variants(const Reader& reader, ReadOptions options, int64_t memory_limit) {
  constexpr int64_t kBatchBytes = 64 << 20;
  ArrowHandle<ArrowSchema> all;
  reader.export_schema(all.get(), options);
  options.columns.emplace();
  for (const Field& field : import_schema(*all).fields) {
    if (has_variant(field)) options.columns->push_back(field.name);
  }
  if (options.columns->empty()) return;
  options.unshred_variants = true;
  Scan batches = reader.scan(options, {.batch_bytes = kBatchBytes, .memory_limit = memory_limit});
  int64_t first = 0;
  while (const std::optional<Table> batch = batches.next()) {
    ArrowHandle<ArrowSchema> schema;
    ArrowHandle<ArrowDeviceArray> data;
    batch->to_cpu().export_table(schema.get(), data.get());
    print_each(reader, ColumnText(*schema, data->array), first, batch->num_rows());
    first += batch->num_rows();
  }
}

}  // namespace parquetry::cli
