// The C API's functions that make a request.
#include "api/c/request.hpp"

#include <algorithm>
#include <climits>
#include <span>
#include <system_error>

#include "api/c/errors.hpp"
#include "api/partitioning.hpp"
#include "api/types.hpp"
#include "base/filter_text.hpp"
#include "base/text.hpp"
#include "format/aes.hpp"

namespace parquetry::c {
namespace {

using Request = parquetry_request;
using Texts = std::vector<std::string>;
using Integers = std::vector<int64_t>;

template <class Value>
struct Option {
  std::string_view name;
  void (*set)(Request&, const Value&);
};

template <auto kMember, class Value>
void set_option(Request& request, const Value& value) {
  request.options.*kMember = value;
}

template <auto kMember>
void set_limit(Request& request, const int64_t& value) {
  request.limits.*kMember = value;
}

void set_filters(Request& request, const std::string& text) {
  request.options.filters = text.empty() ? Filter() : parse_filter(text);
}

void set_partitioning(Request& request, const std::string& text) {
  request.options.partitioning = parse_partitioning(text);
}

void set_int96_unit(Request& request, const std::string& name) {
  constexpr std::string_view kUnits[] = {"s", "ms", "us", "ns"};
  const auto* unit = std::ranges::find(kUnits, name);
  if (unit == std::end(kUnits)) {
    throw std::invalid_argument(
        fmt::format("int96_unit must be 's', 'ms', 'us' or 'ns', not '{}'", printable(name)));
  }
  request.options.int96_unit = static_cast<TimeUnit>(unit - kUnits);
}

void set_variant_fields(Request& request, const Texts& texts) {
  if (texts.size() % 4 != 0) {
    throw std::invalid_argument(
        "variant_fields takes a name, a column, a path and a type for each");
  }
  std::vector<VariantField> fields;
  for (size_t i = 0; i < texts.size(); i += 4)
    fields.push_back({texts[i], texts[i + 1], texts[i + 2], texts[i + 3]});
  request.options.variant_fields = std::move(fields);
}

void set_byte_range(Request& request, const Integers& ends) {
  if (ends.size() != 2)
    throw std::invalid_argument("byte_range takes two numbers: its begin and its end");
  request.options.byte_range = {ends[0], ends[1]};
}

constexpr Option<std::string> kTextOptions[] = {
    {"device", set_option<&ReadOptions::device>},
    {"filters", set_filters},
    {"int96_unit", set_int96_unit},
    {"partitioning", set_partitioning},
    {"file_column", set_option<&ReadOptions::file_column>},
    {"position_column", set_option<&ReadOptions::position_column>}};

constexpr Option<Texts> kTextsOptions[] = {
    {"columns", set_option<&ReadOptions::columns>},
    {"read_dictionary", set_option<&ReadOptions::read_dictionary>},
    {"read_binary", set_option<&ReadOptions::read_binary>},
    {"variant_fields", set_variant_fields}};

constexpr Option<int64_t> kIntegerOptions[] = {
    {"skip_rows", set_option<&ReadOptions::skip_rows>},
    {"num_rows", set_option<&ReadOptions::num_rows>},
    {"limit", set_option<&ReadOptions::limit>},
    {"match_by_id", set_option<&ReadOptions::match_by_id>},
    {"rebase_calendar", set_option<&ReadOptions::rebase_calendar>},
    {"unshred_variants", set_option<&ReadOptions::unshred_variants>},
    {"batch_rows", set_limit<&ScanOptions::batch_rows>},
    {"batch_bytes", set_limit<&ScanOptions::batch_bytes>},
    {"memory_limit", set_limit<&ScanOptions::memory_limit>}};

constexpr Option<Integers> kIntegersOptions[] = {
    {"row_groups", set_option<&ReadOptions::row_groups>}, {"byte_range", set_byte_range}};

template <class Value, size_t kCount>
void set(Request* request, const Option<Value> (&options)[kCount], const char* name,
         const std::type_identity_t<Value>& value) {
  const std::string_view wanted = not_null(name, "option");
  std::vector<std::string_view> others;
  for (const Option<Value>& option : options) {
    if (option.name == wanted) return option.set(*not_null(request, "request"), value);
    others.push_back(option.name);
  }
  throw std::invalid_argument(fmt::format("'{}' is not among the options of this type: {}",
                                          printable(wanted), fmt::join(others, ", ")));
}

/// An empty list may be NULL.
template <class Item>
std::span<const Item> list(const Item* items, size_t count, const char* name) {
  return {count == 0 ? items : not_null(items, name), count};
}

void add(Request* request, Source source) {
  if (not_null(request, "request")->reader)
    throw std::invalid_argument("the request has a reader as its source");
  request->sources.push_back(std::move(source));
}

template <class Buffer>
parquetry_error* add_buffer(Request* request, const void* data, size_t size) noexcept {
  return attempt([&] { add(request, Buffer{size == 0 ? data : not_null(data, "data"), size}); });
}

size_t bytes_or_throw(int64_t reply) {
  if (reply >= 0) return reply;
  const auto code = static_cast<int>(-std::max<int64_t>(reply, -INT_MAX));
  throw std::system_error(code, std::generic_category());
}

}  // namespace
}  // namespace parquetry::c

using namespace parquetry;
using namespace parquetry::c;

parquetry_error* parquetry_request_new(parquetry_request** request) {
  return attempt([&] {
    *not_null(request, "request") = nullptr;
    *request = new Request();
  });
}

void parquetry_request_free(parquetry_request* request) { delete request; }

parquetry_error* parquetry_add_path(parquetry_request* request, const char* path) {
  return attempt([&] { add(request, std::filesystem::path(not_null(path, "path"))); });
}

parquetry_error* parquetry_add_host_buffer(parquetry_request* request, const void* data,
                                           size_t size) {
  return add_buffer<HostBuffer>(request, data, size);
}

parquetry_error* parquetry_add_gpu_buffer(parquetry_request* request, const void* data,
                                          size_t size) {
  return add_buffer<GpuBuffer>(request, data, size);
}

parquetry_error* parquetry_add_ranges(parquetry_request* request, const char* name, int64_t size,
                                      parquetry_range_reader reader, void* context) {
  return attempt([&] {
    not_null(reader, "reader");
    const auto read = [=](int64_t offset, std::span<uint8_t> target) {
      return bytes_or_throw(reader(context, offset, target.data(), target.size()));
    };
    add(request, RangeSource{not_null(name, "name"), [size] { return size; }, read});
  });
}

parquetry_error* parquetry_set_text(parquetry_request* request, const char* option,
                                    const char* value) {
  return attempt([&] { set(request, kTextOptions, option, not_null(value, "value")); });
}

parquetry_error* parquetry_set_texts(parquetry_request* request, const char* option,
                                     const char* const* values, size_t count) {
  return attempt([&] {
    Texts texts;
    for (const char* value : list(values, count, "values"))
      texts.emplace_back(not_null(value, "a value"));
    set(request, kTextsOptions, option, texts);
  });
}

parquetry_error* parquetry_set_integer(parquetry_request* request, const char* option,
                                       int64_t value) {
  return attempt([&] { set(request, kIntegerOptions, option, value); });
}

parquetry_error* parquetry_set_integers(parquetry_request* request, const char* option,
                                        const int64_t* values, size_t count) {
  return attempt([&] {
    const auto integers = list(values, count, "values");
    set(request, kIntegersOptions, option, Integers(integers.begin(), integers.end()));
  });
}

parquetry_error* parquetry_set_deleted_rows(parquetry_request* request, const void* bitmap,
                                            size_t size) {
  return attempt([&] {
    const auto bytes = list(static_cast<const char*>(bitmap), size, "bitmap");
    if (not_null(request, "request")->sources.empty())
      throw std::invalid_argument("add a file before its deleted rows");
    request->deleted.resize(request->sources.size());
    request->deleted.back().assign(bytes.begin(), bytes.end());
  });
}

parquetry_error* parquetry_set_row_mask(parquetry_request* request, const uint8_t* bits,
                                        int64_t rows) {
  return attempt([&] {
    if (rows < 0) throw std::invalid_argument(fmt::format("a row mask can't have {} rows", rows));
    const auto bytes = list(bits, (static_cast<size_t>(rows) + 7) / 8, "bits");
    not_null(request, "request")->options.row_mask = RowMask{{bytes.begin(), bytes.end()}, rows};
  });
}

parquetry_error* parquetry_set_schema(parquetry_request* request, const ArrowSchema* schema) {
  return attempt([&] {
    not_null(request, "request")->options.schema =
        schema == nullptr ? nullptr : shared_export(import_schema(*schema));
  });
}

parquetry_error* parquetry_set_keys(parquetry_request* request, parquetry_key_finder finder,
                                    void* context) {
  const auto find = [=](const KeyRequest& wanted) -> std::optional<std::string> {
    uint8_t key[32];
    const size_t size = bytes_or_throw(finder(context, std::string(wanted.file).c_str(),
                                              std::string(wanted.column).c_str(),
                                              wanted.metadata.data(), wanted.metadata.size(), key));
    if (size == 0) return std::nullopt;
    check_key_size(size);
    return std::string(key, key + size);
  };
  return attempt([&] {
    not_null(finder, "finder");
    not_null(request, "request")->options.decryption.keys = find;
  });
}

parquetry_error* parquetry_set_aad_prefix(parquetry_request* request, const void* prefix,
                                          size_t size) {
  return attempt([&] {
    const auto bytes = list(static_cast<const char*>(prefix), size, "prefix");
    not_null(request, "request")->options.decryption.aad_prefix.emplace(bytes.begin(), bytes.end());
  });
}

parquetry_error* parquetry_set_stream(parquetry_request* request, void* stream) {
  return attempt(
      [&] { not_null(request, "request")->options.stream = static_cast<Stream>(stream); });
}
