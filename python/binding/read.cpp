#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <bit>

#include "binding.hpp"
#include "parquetry/parquetry.hpp"

namespace parquetry::python {
namespace {

Table read_table(const HeldSource& held, std::optional<std::vector<std::string>> columns,
                 std::optional<std::vector<int64_t>> row_groups, int64_t skip_rows,
                 std::optional<int64_t> num_rows, std::optional<TimeUnit> int96_unit,
                 std::string device, uintptr_t stream, std::optional<int64_t> level_prepass,
                 ReadProfile* profile) {
  const ReadOptions options{.columns = std::move(columns),
                            .row_groups = std::move(row_groups),
                            .skip_rows = skip_rows,
                            .num_rows = num_rows,
                            .int96_unit = int96_unit,
                            .device = std::move(device),
                            .stream = std::bit_cast<Stream>(stream),
                            .level_prepass = level_prepass,
                            .profile = profile};
  return without_gil([&] { return read(held.source, options); });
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
      .def_prop_ro("stages", stages_of)
      .def_ro("pages_by_prepass", &ReadProfile::pages_by_prepass)
      .def_ro("pages_by_page", &ReadProfile::pages_by_page);

  module.def("read", read_table, nb::arg("source"), nb::arg("columns").none(),
             nb::arg("row_groups").none(), nb::arg("skip_rows"), nb::arg("num_rows").none(),
             nb::arg("int96_unit").none(), nb::arg("device"), nb::arg("stream"),
             nb::arg("level_prepass").none(), nb::arg("profile").none());
  module.def("release_unused_memory", release_unused_memory,
             nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace parquetry::python
