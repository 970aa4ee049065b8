// The C API from C99, on the file of examples/write_sample.py: c_api FILE DEVICE
#undef NDEBUG
#include <assert.h>
#include <errno.h>
#include <parquetry/parquetry.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char* device;
static char bytes[1 << 16];
static size_t size;

static void expect(parquetry_error* error, parquetry_error_kind kind, const char* text) {
  if (parquetry_error_get_kind(error) != kind || !strstr(parquetry_error_get_text(error), text)) {
    fprintf(stderr, "wanted %d '%s', got %d '%s'\n", (int)kind, text,
            (int)parquetry_error_get_kind(error), parquetry_error_get_text(error));
    exit(1);
  }
  parquetry_error_free(error);
}

static void ok(parquetry_error* error) { expect(error, PARQUETRY_NO_ERROR, ""); }

static parquetry_request* new_request(void) {
  parquetry_request* request;
  ok(parquetry_request_new(&request));
  ok(parquetry_set_text(request, "device", device));
  return request;
}

static void expect_ids(struct ArrowDeviceArray* rows, const int64_t* ids, int64_t count) {
  const int on_cpu = strcmp(device, "cpu") == 0;
  assert(rows->device_type == (on_cpu ? ARROW_DEVICE_CPU : ARROW_DEVICE_CUDA));
  assert(rows->array.length == count);
  if (on_cpu) assert(memcmp(rows->array.children[0]->buffers[1], ids, count * sizeof *ids) == 0);
  rows->array.release(&rows->array);
}

static void a_result_outlives_its_request(const char* path) {
  const char* columns[] = {"id", "size.w"};
  parquetry_request* request = new_request();
  struct ArrowSchema schema;
  struct ArrowDeviceArray rows;
  ok(parquetry_add_path(request, path));
  ok(parquetry_set_texts(request, "columns", columns, 2));
  ok(parquetry_set_text(request, "filters", "price > 1"));
  ok(parquetry_read(request, &schema, &rows));
  parquetry_request_free(request);
  assert(schema.n_children == 2 && strcmp(schema.children[1]->children[0]->name, "w") == 0);
  schema.release(&schema);
  expect_ids(&rows, (int64_t[]){1, 2, 4}, 3);
}

static void deleted_rows_are_left_out(const char* path) {
  const unsigned char second_row[] = {0x3A, 0x30, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 16, 0, 0, 0, 1, 0};
  parquetry_request* request = new_request();
  struct ArrowSchema schema;
  struct ArrowDeviceArray rows;
  expect(parquetry_set_deleted_rows(request, second_row, sizeof second_row),
         PARQUETRY_INVALID_ARGUMENT, "add a file");
  ok(parquetry_add_path(request, path));
  ok(parquetry_set_deleted_rows(request, second_row, sizeof second_row));
  ok(parquetry_add_host_buffer(request, bytes, size));
  ok(parquetry_read(request, &schema, &rows));
  parquetry_request_free(request);
  schema.release(&schema);
  expect_ids(&rows, (int64_t[]){1, 3, 4, 1, 2, 3, 4}, 7);
}

static void a_schema_is_copied(const char* path) {
  const char* columns[] = {"id"};
  parquetry_request* request = new_request();
  struct ArrowSchema schema;
  struct ArrowDeviceArray rows;
  ok(parquetry_add_path(request, path));
  ok(parquetry_set_texts(request, "columns", columns, 1));
  ok(parquetry_schema(request, &schema));
  parquetry_request_free(request);

  request = new_request();
  ok(parquetry_add_path(request, path));
  ok(parquetry_set_integer(request, "rebase_calendar", 0));
  ok(parquetry_set_schema(request, &schema));
  schema.release(&schema);
  expect(parquetry_set_schema(request, &schema), PARQUETRY_INVALID_ARGUMENT, "released");
  ok(parquetry_read(request, &schema, &rows));
  parquetry_request_free(request);
  assert(schema.n_children == 1);
  schema.release(&schema);
  expect_ids(&rows, (int64_t[]){1, 2, 3, 4}, 4);
}

static void a_scan_outlives_its_request(void) {
  parquetry_request* request = new_request();
  struct ArrowDeviceArrayStream batches;
  struct ArrowDeviceArray batch;
  ok(parquetry_add_host_buffer(request, bytes, size));
  ok(parquetry_set_integer(request, "batch_rows", 3));
  ok(parquetry_scan(request, &batches));
  parquetry_request_free(request);
  ok(parquetry_next(&batches, &batch));
  expect_ids(&batch, (int64_t[]){1, 2, 3}, 3);
  assert(batches.get_next(&batches, &batch) == 0);
  expect_ids(&batch, (int64_t[]){4}, 1);
  ok(parquetry_next(&batches, &batch));
  assert(batch.array.release == NULL);
  batches.release(&batches);
  expect(parquetry_next(&batches, &batch), PARQUETRY_INVALID_ARGUMENT, "released");
}

static void a_request_outlives_its_reader(const char* path) {
  parquetry_request* request = new_request();
  parquetry_reader* reader;
  struct ArrowSchema schema;
  struct ArrowDeviceArray rows;
  const char* file;
  int64_t count;
  int64_t range[2];
  ok(parquetry_add_path(request, path));
  ok(parquetry_reader_open(request, &reader));
  expect(parquetry_add_reader(request, reader), PARQUETRY_INVALID_ARGUMENT, "source");
  parquetry_request_free(request);
  assert(parquetry_reader_num_rows(reader) == 4 && parquetry_reader_num_row_groups(reader) == 1);
  ok(parquetry_reader_row_group(reader, 0, &file, &count, &range[0], &range[1]));
  assert(strcmp(file, path) == 0 && count == 4 && range[0] == 4 && range[1] < (int64_t)size);
  expect(parquetry_reader_row_group(reader, 1, NULL, NULL, NULL, NULL), PARQUETRY_INVALID_ARGUMENT,
         "row group");

  request = new_request();
  ok(parquetry_add_reader(request, reader));
  parquetry_reader_free(reader);
  ok(parquetry_take(request, (int64_t[]){3, 0, 3}, 3, &schema, &rows));
  schema.release(&schema);
  expect_ids(&rows, (int64_t[]){4, 1, 4}, 3);
  ok(parquetry_set_integers(request, "byte_range", range, 2));
  ok(parquetry_set_integer(request, "limit", 2));
  ok(parquetry_read(request, &schema, &rows));
  schema.release(&schema);
  expect_ids(&rows, (int64_t[]){1, 2}, 2);
  parquetry_request_free(request);
}

static int64_t read_a_little(void* failure, int64_t offset, void* target, size_t wanted) {
  const size_t given = wanted < 7 ? wanted : 7;
  if (*(int*)failure != 0) return -*(int*)failure;
  memcpy(target, bytes + offset, given);
  return (int64_t)given;
}

static void ranges_may_be_short_or_fail(void) {
  parquetry_request* request = new_request();
  struct ArrowSchema schema;
  struct ArrowDeviceArray rows;
  int failure = 0;
  ok(parquetry_add_ranges(request, "far away", (int64_t)size, read_a_little, &failure));
  ok(parquetry_read(request, &schema, &rows));
  schema.release(&schema);
  expect_ids(&rows, (int64_t[]){1, 2, 3, 4}, 4);

  failure = ETIMEDOUT;
  memset(&schema, 1, sizeof schema);
  memset(&rows, 1, sizeof rows);
  expect(parquetry_read(request, &schema, &rows), PARQUETRY_SOURCE_ERROR, strerror(ETIMEDOUT));
  assert(schema.release == NULL && rows.array.release == NULL);
  expect(parquetry_schema(request, &schema), PARQUETRY_SOURCE_ERROR, "far away");
  parquetry_request_free(request);
}

static void null_is_an_error(void) {
  const char* no_name[] = {NULL};
  parquetry_request* request = new_request();
  struct ArrowSchema schema;
  struct ArrowDeviceArray rows;
  struct ArrowDeviceArrayStream batches;
  parquetry_error* errors[] = {parquetry_request_new(NULL),
                               parquetry_add_path(NULL, "a"),
                               parquetry_add_path(request, NULL),
                               parquetry_add_host_buffer(request, NULL, 1),
                               parquetry_add_gpu_buffer(request, NULL, 1),
                               parquetry_add_ranges(request, NULL, 1, read_a_little, NULL),
                               parquetry_add_ranges(request, "a", 1, NULL, NULL),
                               parquetry_set_text(request, NULL, "a"),
                               parquetry_set_text(request, "device", NULL),
                               parquetry_set_texts(request, "columns", NULL, 1),
                               parquetry_set_texts(request, "columns", no_name, 1),
                               parquetry_set_integer(NULL, "num_rows", 1),
                               parquetry_set_integers(request, "row_groups", NULL, 1),
                               parquetry_set_row_mask(request, NULL, 1),
                               parquetry_set_stream(NULL, NULL),
                               parquetry_read(NULL, &schema, &rows),
                               parquetry_read(request, NULL, &rows),
                               parquetry_read(request, &schema, NULL),
                               parquetry_scan(NULL, &batches),
                               parquetry_scan(request, NULL),
                               parquetry_schema(NULL, &schema),
                               parquetry_schema(request, NULL),
                               parquetry_next(NULL, &rows)};
  for (size_t i = 0; i < sizeof errors / sizeof *errors; ++i)
    expect(errors[i], PARQUETRY_INVALID_ARGUMENT, "is NULL");
  expect(parquetry_read(request, &schema, &rows), PARQUETRY_INVALID_ARGUMENT, "no source");
  parquetry_request_free(request);
  parquetry_request_free(NULL);
}

int main(int count, char** arguments) {
  assert(count == 3);
  FILE* file = fopen(arguments[1], "rb");
  assert(file != NULL);
  size = fread(bytes, 1, sizeof bytes, file);
  fclose(file);
  device = arguments[2];

  a_result_outlives_its_request(arguments[1]);
  deleted_rows_are_left_out(arguments[1]);
  a_schema_is_copied(arguments[1]);
  a_scan_outlives_its_request();
  a_request_outlives_its_reader(arguments[1]);
  ranges_may_be_short_or_fail();
  null_is_an_error();
  ok(parquetry_release_unused_memory());
  ok(parquetry_set_threads(2));
  puts(parquetry_version());
  return 0;
}
