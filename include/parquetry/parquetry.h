// The C API, for C99 and for any language that can call it. docs/c.md is its manual.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "parquetry/arrow_abi.h"

#ifdef __cplusplus
extern "C" {
#endif

// NOLINTBEGIN(performance-enum-size): C has no choice of size.

/// "MAJOR.MINOR.PATCH".
const char* parquetry_version(void);

/// A function that can fail returns NULL, or else an error that the caller frees.
typedef struct parquetry_error parquetry_error;

/// Later versions may add kinds.
typedef enum parquetry_error_kind {
  PARQUETRY_NO_ERROR = 0,
  PARQUETRY_INVALID_ARGUMENT = 1,
  PARQUETRY_CORRUPT_FILE_ERROR = 2,
  PARQUETRY_UNSUPPORTED_ERROR = 3,
  PARQUETRY_LIMIT_ERROR = 4,
  PARQUETRY_SOURCE_ERROR = 5,
  PARQUETRY_DEVICE_ERROR = 6,
  PARQUETRY_INTERNAL_ERROR = 7
} parquetry_error_kind;

/// These functions also take NULL. Their texts last until the error is freed.
parquetry_error_kind parquetry_error_get_kind(const parquetry_error* error);
const char* parquetry_error_get_text(const parquetry_error* error);
/// Where the error lies: NULL or -1 for a part that doesn't apply. The column is its Parquet path.
/// Pages count from 0 in their column chunk, with the dictionary page.
const char* parquetry_error_get_file(const parquetry_error* error);
int64_t parquetry_error_get_row_group(const parquetry_error* error);
const char* parquetry_error_get_column(const parquetry_error* error);
int64_t parquetry_error_get_page(const parquetry_error* error);
void parquetry_error_free(parquetry_error* error);

/// Sources and options. It copies the text and lists that it is given. Threads may read with one
/// request at the same time, while none changes it. Results and scans outlive it.
typedef struct parquetry_request parquetry_request;

parquetry_error* parquetry_request_new(parquetry_request** request);
/// It also takes NULL.
void parquetry_request_free(parquetry_request* request);

/// A file, a folder or a glob. A request's sources are read as one table, in the order added.
parquetry_error* parquetry_add_path(parquetry_request* request, const char* path);
/// A whole file, which is not copied: it must stay unchanged while a read or a scan uses it.
parquetry_error* parquetry_add_host_buffer(parquetry_request* request, const void* data,
                                           size_t size);
parquetry_error* parquetry_add_gpu_buffer(parquetry_request* request, const void* data,
                                          size_t size);

/// Copies up to `size` bytes from `offset` on to `target`, and returns their number, or else minus
/// an errno value. It is called from many threads at once, and again for the rest of a short reply.
typedef int64_t (*parquetry_range_reader)(void* context, int64_t offset, void* target, size_t size);

/// A file of `size` bytes that `reader` fetches. Errors call it `name`. `context` must last while
/// a read or a scan uses it.
parquetry_error* parquetry_add_ranges(parquetry_request* request, const char* name, int64_t size,
                                      parquetry_range_reader reader, void* context);

/// Leaves out rows of the source that was added last: `bitmap` has their positions, in Roaring's
/// portable format of 32 or 64 bits. Each source must then be one file, and has no partitions.
parquetry_error* parquetry_set_deleted_rows(parquetry_request* request, const void* bitmap,
                                            size_t size);

/// Files that stay open, with their footers parsed. Any thread may use a reader.
typedef struct parquetry_reader parquetry_reader;

/// Opens the request's sources. Its buffers and contexts must last while the reader is used.
parquetry_error* parquetry_reader_open(const parquetry_request* request, parquetry_reader** reader);
/// It also takes NULL. Requests and scans that use the reader outlive it.
void parquetry_reader_free(parquetry_reader* reader);
/// Makes the reader's files the source of a request that has no other.
parquetry_error* parquetry_add_reader(parquetry_request* request, const parquetry_reader* reader);

/// Of all files.
int64_t parquetry_reader_num_rows(const parquetry_reader* reader);
int64_t parquetry_reader_num_row_groups(const parquetry_reader* reader);
/// Describes the row group with this index in the option "row_groups": its file, its rows, and its
/// bytes in that file. Any result may be NULL. The file's name lasts as long as the reader.
parquetry_error* parquetry_reader_row_group(const parquetry_reader* reader, int64_t index,
                                            const char** file, int64_t* rows, int64_t* offset,
                                            int64_t* size);

/// Options go by name, so that new ones need no new function. An unknown name is an error, and an
/// error leaves the request as it was.
///
/// "device", "filters", "int96_unit", "partitioning", "file_column", "position_column"
parquetry_error* parquetry_set_text(parquetry_request* request, const char* option,
                                    const char* value);
/// "columns", "read_dictionary", "read_binary"; "variant_fields", with a name, a column, a path and
/// a type for each
parquetry_error* parquetry_set_texts(parquetry_request* request, const char* option,
                                     const char* const* values, size_t count);
/// "skip_rows", "num_rows", "limit", "match_by_id", "rebase_calendar", "unshred_variants"; for a
/// scan, "batch_rows", "batch_bytes", "memory_limit"
parquetry_error* parquetry_set_integer(parquetry_request* request, const char* option,
                                       int64_t value);
/// "row_groups"; "byte_range", with its begin and its end
parquetry_error* parquetry_set_integers(parquetry_request* request, const char* option,
                                        const int64_t* values, size_t count);

/// A bit for each row of the chosen row groups, in host memory: row i is bit i % 8 of byte i / 8.
parquetry_error* parquetry_set_row_mask(parquetry_request* request, const uint8_t* bits,
                                        int64_t rows);
/// A struct with the wanted columns and types, or NULL for the files' own. It is copied, and stays
/// the caller's to release.
parquetry_error* parquetry_set_schema(parquetry_request* request, const struct ArrowSchema* schema);
/// Writes a key's 16, 24 or 32 bytes to `key`, and returns their number; 0 if it has no such key,
/// or minus an errno value. `column` is empty for the footer's key. It is called from many threads.
typedef int (*parquetry_key_finder)(void* context, const char* file, const char* column,
                                    const void* metadata, size_t metadata_size, uint8_t* key);
/// For encrypted files. `context` must last while a read, a scan or a reader uses it.
parquetry_error* parquetry_set_keys(parquetry_request* request, parquetry_key_finder finder,
                                    void* context);
/// The identity that each encrypted file must have been written with.
parquetry_error* parquetry_set_aad_prefix(parquetry_request* request, const void* prefix,
                                          size_t size);
/// The cudaStream_t to work on.
parquetry_error* parquetry_set_stream(parquetry_request* request, void* stream);

/// Reads the rows as a struct array, on which the device has finished. The caller releases both
/// results. After an error, here and below, the results are marked as released.
parquetry_error* parquetry_read(const parquetry_request* request, struct ArrowSchema* schema,
                                struct ArrowDeviceArray* array);
/// The same for these rows, in this order; they may repeat.
parquetry_error* parquetry_take(const parquetry_request* request, const int64_t* rows, size_t count,
                                struct ArrowSchema* schema, struct ArrowDeviceArray* array);
/// Starts reading the same rows in batches.
parquetry_error* parquetry_scan(const parquetry_request* request,
                                struct ArrowDeviceArrayStream* batches);
/// Gives the schema of a scan's batches, from the footers alone.
parquetry_error* parquetry_schema(const parquetry_request* request, struct ArrowSchema* schema);

/// For a stream that parquetry_scan made: like its get_next, but it tells an error's kind. After
/// the last batch, batch->array.release is NULL.
parquetry_error* parquetry_next(struct ArrowDeviceArrayStream* batches,
                                struct ArrowDeviceArray* batch);

/// Gives the memory that is kept for later reads back to the system.
parquetry_error* parquetry_release_unused_memory(void);

/// Sets the most threads that one parallel step uses on the host, for the whole process.
parquetry_error* parquetry_set_threads(int count);

// NOLINTEND(performance-enum-size)

#ifdef __cplusplus
}
#endif
