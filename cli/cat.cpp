#include "cat.hpp"

#include "api/calls.hpp"
#include "base/errors.hpp"
#include "output.hpp"
#include "parquetry/arrow_handle.hpp"
#include "parquetry/parquetry.hpp"
#include "progress.hpp"
#include "row_printers.hpp"
#include "text.hpp"

namespace parquetry::cli {
namespace {

std::shared_ptr<const ArrowSchema> schema_of(const std::string& file, const ReadOptions& options) {
  const auto schema = std::make_shared<ArrowHandle<ArrowSchema>>();
  Reader(Source(file), {.decryption = options.decryption})
      .export_schema(schema->get(), {.int96_unit = options.int96_unit, .unshred_variants = true});
  return {schema, schema->get()};
}

void print_all(Scan& batches, RowPrinter& printer) {
  try {
    while (const std::optional<Table> batch = batches.next()) printer.print(*batch);
  } catch (const ParquetError&) {
    printer.print_held();
    throw;
  }
  printer.print_held();
}

}  // namespace

void cat(const CatOptions& options) {
  constexpr int64_t kBatchBytes = 64 << 20;
  const Sources sources(options.files.begin(), options.files.end());
  ReadOptions read = options.read;
  read.unshred_variants = true;
  if (options.schema_of) read.schema = schema_of(*options.schema_of, read);
  int64_t printed = 0;
  std::optional<Reader> reader;
  std::optional<double> total;
  Progress progress([&] {
    Progress::State state{counted(printed, "row")};
    if (!reader || printed == 0 || !options.read.filters.empty()) return state;
    if (!total) {
      ReadOptions quiet = read;
      quiet.checkpoint = nullptr;
      total = static_cast<double>(candidate_rows(*reader, quiet));
    }
    state.share = static_cast<double>(printed) / *total;
    return state;
  });
  const std::unique_ptr<RowPrinter> printer = make_row_printer(options, [&](int64_t rows) {
    printed += rows;
    if (!output_is_terminal()) progress.tick();
  });
  read.checkpoint = [&] {
    printer->print_overdue();
    progress.tick();
  };
  if (options.take) {
    printer->print(open_for_call(sources, sources.size() == 1, read).take(*options.take, read));
    return printer->print_held();
  }
  const ScanOptions limits{.batch_bytes = kBatchBytes, .memory_limit = options.memory_limit};
  Scan batches =
      reader.emplace(open_for_call(sources, sources.size() == 1, read)).scan(read, limits);
  // A bad Variant shows only as it is printed.
  locating(
      [&] {
        return listing_of(*reader).files.size() == 1
                   ? ErrorLocation{file_name(listing_of(*reader), 0)}
                   : ErrorLocation{};
      },
      [&] { print_all(batches, *printer); });
}

}  // namespace parquetry::cli
