// The C API's functions that carry out a request.
#include <algorithm>

#include "api/c/errors.hpp"
#include "api/c/request.hpp"
#include "api/calls.hpp"
#include "column/export_stream.hpp"
#include "parquetry/parquetry.hpp"

struct parquetry_reader {
  parquetry::Reader reader;
  int64_t rows = 0;
  std::vector<parquetry::RowGroupPlace> groups;
  std::vector<std::string> files;
};

namespace parquetry::c {
namespace {

template <class... Structs>
void mark_released(Structs*... results) {
  ((results != nullptr ? void(*results = {}) : void()), ...);
}

/// One source is then given alone, as a path in a list would have partitions.
Sources sources_of(const parquetry_request& request) {
  if (request.sources.empty()) throw std::invalid_argument("the request has no source");
  if (request.deleted.empty()) return request.sources;
  TableVersion table;
  for (size_t i = 0; i < request.sources.size(); ++i)
    table.files.push_back(
        {request.sources[i], i < request.deleted.size() ? request.deleted[i] : ""});
  return {table_source(std::move(table))};
}

Reader reader_to_keep(const parquetry_request& request) {
  if (request.reader) return *request.reader;
  const Sources sources = sources_of(request);
  return sources.size() == 1 ? Reader(sources[0], request.options)
                             : Reader(sources, request.options);
}

Reader reader_of(const parquetry_request* request) {
  if (const std::optional<Reader>& reader = not_null(request, "request")->reader) return *reader;
  const Sources sources = sources_of(*request);
  return open_for_call(sources, sources.size() == 1, request->options);
}

}  // namespace
}  // namespace parquetry::c

using namespace parquetry;
using namespace parquetry::c;

parquetry_error* parquetry_reader_open(const parquetry_request* request,
                                       parquetry_reader** reader) {
  return attempt([&] {
    *not_null(reader, "reader") = nullptr;
    const Reader open = reader_to_keep(*not_null(request, "request"));
    parquetry_reader made{open, open.num_rows(), row_groups_of(open)};
    const Listing& listing = listing_of(open);
    for (size_t file = 0; file < listing.files.size(); ++file)
      made.files.push_back(file_name(listing, file));
    *reader = new parquetry_reader(std::move(made));
  });
}

void parquetry_reader_free(parquetry_reader* reader) { delete reader; }

parquetry_error* parquetry_add_reader(parquetry_request* request, const parquetry_reader* reader) {
  return attempt([&] {
    if (not_null(request, "request")->reader || !request->sources.empty()) {
      throw std::invalid_argument("a reader must be the request's only source");
    }
    request->reader = not_null(reader, "reader")->reader;
  });
}

int64_t parquetry_reader_num_rows(const parquetry_reader* reader) {
  return reader != nullptr ? reader->rows : 0;
}

int64_t parquetry_reader_num_row_groups(const parquetry_reader* reader) {
  return reader != nullptr ? std::ssize(reader->groups) : 0;
}

parquetry_error* parquetry_reader_row_group(const parquetry_reader* reader, int64_t index,
                                            const char** file, int64_t* rows, int64_t* offset,
                                            int64_t* size) {
  return attempt([&] {
    if (index < 0 || index >= std::ssize(not_null(reader, "reader")->groups)) {
      throw std::invalid_argument("there is no row group " + std::to_string(index));
    }
    const RowGroupPlace& group = reader->groups[index];
    if (file != nullptr) *file = reader->files[group.file].c_str();
    if (rows != nullptr) *rows = group.rows;
    if (offset != nullptr) *offset = group.bytes.begin;
    if (size != nullptr) *size = group.bytes.end - group.bytes.begin;
  });
}

parquetry_error* parquetry_read(const parquetry_request* request, ArrowSchema* schema,
                                ArrowDeviceArray* array) {
  mark_released(schema, array);
  return attempt([&] {
    not_null(request, "request");
    not_null(schema, "schema");
    not_null(array, "array");
    reader_of(request).read(request->options).export_table(schema, array);
  });
}

parquetry_error* parquetry_take(const parquetry_request* request, const int64_t* rows, size_t count,
                                ArrowSchema* schema, ArrowDeviceArray* array) {
  mark_released(schema, array);
  return attempt([&] {
    not_null(schema, "schema");
    not_null(array, "array");
    const Reader reader = reader_of(request);
    reader.take({count == 0 ? rows : not_null(rows, "rows"), count}, request->options)
        .export_table(schema, array);
  });
}

parquetry_error* parquetry_scan(const parquetry_request* request, ArrowDeviceArrayStream* batches) {
  mark_released(batches);
  return attempt([&] {
    not_null(batches, "batches");
    const Reader reader = reader_of(request);
    reader.scan(request->options, request->limits).export_stream(batches);
  });
}

parquetry_error* parquetry_schema(const parquetry_request* request, ArrowSchema* schema) {
  mark_released(schema);
  return attempt([&] {
    not_null(schema, "schema");
    const Reader reader = reader_of(request);
    reader.export_schema(schema, request->options);
  });
}

parquetry_error* parquetry_next(ArrowDeviceArrayStream* batches, ArrowDeviceArray* batch) {
  mark_released(batch);
  return attempt([&] {
    if (not_null(batches, "batches")->release == nullptr)
      throw std::invalid_argument("the stream of batches was released");
    if (batches->get_next(batches, not_null(batch, "batch")) != 0)
      std::rethrow_exception(stream_error(*batches));
  });
}

parquetry_error* parquetry_release_unused_memory() { return attempt(release_unused_memory); }

parquetry_error* parquetry_set_threads(int count) {
  return attempt([&] { set_threads(count); });
}
