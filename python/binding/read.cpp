#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <bit>

#include "allocator.hpp"
#include "binding.hpp"
#include "interpreter.hpp"
#include "keys.hpp"
#include "parquetry/parquetry.hpp"

namespace parquetry::python {
namespace {

template <class Read>
Table hand_over(const ReadOptions& options, const Read& read) {
  Table table = without_gil(read);
  note_handed_over(options, table);
  release_dropped();
  return table;
}

Table read_table(const HeldSource& held, const ReadOptions& options) {
  return hand_over(options, [&] {
    if (held.reader) return held.reader->read(options);
    return held.list ? read(*held.list, options) : read(held.source, options);
  });
}

/// `rows` holds int64s.
Table take_rows(const HeldSource& held, const nb::bytes& rows, const ReadOptions& options) {
  const std::span indexes(static_cast<const int64_t*>(rows.data()), rows.size() / sizeof(int64_t));
  return hand_over(options, [&] { return held.open(options).take(indexes, options); });
}

HeldSource open_reader(const HeldSource& held, const ReadOptions& options) {
  HeldSource open = held;
  open.reader = without_gil(
      [&] { return held.list ? Reader(*held.list, options) : Reader(held.source, options); });
  return open;
}

/// As the call with these options would open it. Relative paths start at `directory`.
HeldSource open_source(const HeldSource& held, const ReadOptions& options,
                       const nb::bytes& directory) {
  HeldSource open = held;
  const std::string start = directory.c_str();
  open.reader =
      without_gil([&] { return held.open(options, directory_for(held.sources(), start.c_str())); });
  return open;
}

/// The same rows of other columns, in the library's own memory. `on_host` is for a later time,
/// when the caller's stream may be gone.
ReadOptions with_columns(ReadOptions options, std::vector<std::string> columns, bool on_host) {
  options.columns = std::move(columns);
  options.file_column = options.position_column = std::nullopt;
  if (options.filters.empty()) options.variant_fields.clear();
  options.allocator = nullptr;
  options.checkpoint = signal_check();
  options.profile = nullptr;
  if (on_host) {
    options.device = "cpu";
    options.stream = nullptr;
  }
  return options;
}

nb::capsule read_schema(const HeldSource& held, const ReadOptions& options) {
  ArrowHandle<ArrowSchema> schema;
  without_gil([&] { held.open(options).export_schema(schema.get(), options); });
  return schema_capsule(std::move(schema));
}

void set_partitioning(ReadOptions& options, bool hive, const std::optional<nb::tuple>& schema) {
  options.partitioning = {hive, schema ? described_schema(*schema) : nullptr};
}

void bind_options(nb::module_& module) {
  nb::class_<ReadOptions> bound(module, "ReadOptions");
  bind_keys(module, bound);
  bound
      .def("__init__",
           [](ReadOptions* options) { new (options) ReadOptions{.checkpoint = signal_check()}; })
      .def_rw("columns", &ReadOptions::columns)
      .def_rw("row_groups", &ReadOptions::row_groups)
      .def_rw("skip_rows", &ReadOptions::skip_rows)
      .def_rw("num_rows", &ReadOptions::num_rows)
      .def_rw("limit", &ReadOptions::limit)
      .def_rw("int96_unit", &ReadOptions::int96_unit)
      .def_rw("filters", &ReadOptions::filters)
      .def_rw("file_column", &ReadOptions::file_column)
      .def_rw("position_column", &ReadOptions::position_column)
      .def_rw("read_dictionary", &ReadOptions::read_dictionary)
      .def_rw("read_binary", &ReadOptions::read_binary)
      .def_rw("match_by_id", &ReadOptions::match_by_id)
      .def_rw("rebase_calendar", &ReadOptions::rebase_calendar)
      .def_rw("unshred_variants", &ReadOptions::unshred_variants)
      .def("add_variant_field",
           [](ReadOptions& options, const std::string& name, const std::string& column,
              const std::string& path, const std::string& type) {
             options.variant_fields.push_back({name, column, path, type});
           })
      .def("set_schema",
           [](ReadOptions& options, const nb::tuple& description) {
             options.schema = described_schema(description);
           })
      .def_rw("device", &ReadOptions::device)
      .def("with_columns", with_columns)
      .def_prop_ro("chooses_columns",
                   [](const ReadOptions& options) { return options.columns && !options.schema; })
      .def("set_partitioning", set_partitioning, nb::arg(), nb::arg().none())
      .def("set_allocator", set_allocator, nb::keep_alive<1, 2>())
      .def("set_byte_range", [](ReadOptions& options, int64_t begin,
                                int64_t end) { options.byte_range = {begin, end}; })
      .def("set_row_mask",
           [](ReadOptions& options, const nb::bytes& bits, int64_t rows) {
             const auto* first = static_cast<const uint8_t*>(bits.data());
             options.row_mask = RowMask{{first, first + bits.size()}, rows};
           })
      .def("set_stream", [](ReadOptions& options,
                            uintptr_t stream) { options.stream = std::bit_cast<Stream>(stream); })
      .def(
          "set_profile",
          [](ReadOptions& options, ReadProfile* profile) { options.profile = profile; },
          nb::keep_alive<1, 2>());
}

nb::list stages_of(const ReadProfile& profile) {
  nb::list stages;
  for (const auto& [name, time] : profile.stages) stages.append(nb::make_tuple(name, time));
  return stages;
}

}  // namespace

void bind_read(nb::module_& module) {
  nb::enum_<TimeUnit>(module, "TimeUnit")
      .value("s", TimeUnit::kSecond)
      .value("ms", TimeUnit::kMillisecond)
      .value("us", TimeUnit::kMicrosecond)
      .value("ns", TimeUnit::kNanosecond);

  nb::class_<ReadProfile>(module, "ReadProfile")
      .def(nb::init<>())
      .def_rw("detailed", &ReadProfile::detailed)
      .def_ro("peak_bytes", &ReadProfile::peak_bytes)
      .def_ro("bytes_read", &ReadProfile::bytes_read)
      .def_ro("bytes_decompressed", &ReadProfile::bytes_decompressed)
      .def_prop_ro("stages", stages_of);

  bind_options(module);
  module.def("device_for", [](const HeldSource& held, const ReadOptions& options) {
    return without_gil([&] { return device_for(held.sources(), options); });
  });
  module.def("open_reader", open_reader);
  module.def("open_source", open_source);
  module.def("fingerprint", [](const HeldSource& held) {
    return without_gil([&] { return fingerprint_of(held.open({})); });
  });
  module.def("num_rows", [](const HeldSource& held) { return held.open({}).num_rows(); });
  module.def("schema_capsule", read_schema);
  module.def("take", take_rows);
  module.def("read", read_table);
  module.def("release_unused_memory", release_unused_memory, nb::call_guard<GilReleased>());
}

}  // namespace parquetry::python
