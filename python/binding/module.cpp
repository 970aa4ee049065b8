#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <vector>

#include "base/nearest_names.hpp"
#include "binding.hpp"
#include "command_line.hpp"
#include "interpreter.hpp"
#include "parquetry/error.hpp"
#include "parquetry/threads.hpp"

namespace parquetry::python {
namespace {

void set_error(const char* kind, const ParquetError& thrown) {
  const nb::object type = nb::module_::import_("parquetry._errors").attr(kind);
  const nb::object error = type(decode(thrown.what()));
  const auto& [file, row_group, column, page] = thrown.location();
  if (file) error.attr("file") = decode_path(*file);
  if (row_group) error.attr("row_group") = *row_group;
  if (column) error.attr("column") = decode(*column);
  if (page) error.attr("page") = *page;
  if (const nb::object cause = python_cause(thrown)) error.attr("__cause__") = cause;
  PyErr_SetObject(type.ptr(), error.ptr());
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const CorruptFileError& error) {
    set_error("CorruptFileError", error);
  } catch (const UnsupportedError& error) {
    set_error("UnsupportedError", error);
  } catch (const LimitError& error) {
    set_error("LimitError", error);
  } catch (const SourceError& error) {
    set_error("SourceError", error);
  } catch (const DeviceError& error) {
    set_error("DeviceError", error);
  } catch (const ParquetError& error) {
    set_error("InternalError", error);
  }
}

std::string no_such_column(const nb::bytes& name, const std::vector<std::string>& known) {
  NearestNames nearest({name.c_str(), name.size()});
  for (const std::string& each : known) nearest.consider(each);
  return nearest.message();
}

int run_command(const std::vector<nb::bytes>& arguments) {
  std::vector<const char*> words = {"parquetry"};
  for (const nb::bytes& argument : arguments) words.push_back(argument.c_str());
  return without_gil([&] { return cli::run(static_cast<int>(words.size()), words.data()); });
}

}  // namespace
}  // namespace parquetry::python

NB_MODULE(_core, module) {
  using namespace parquetry::python;
  // Daemon threads may hold our objects when the interpreter exits.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  watch_interpreter();
  module.attr("version") = PARQUETRY_VERSION;
  module.def("run_command", run_command);
  module.def("no_such_column", no_such_column);
  module.def("set_threads", parquetry::set_threads, nb::call_guard<GilReleased>());
  bind_schema(module);
  bind_sources(module);
  bind_listing(module);
  bind_channel(module);
  bind_plan(module);
  bind_table_source(module);
  bind_table(module);
  bind_dlpack(module);
  bind_filter(module);
  bind_read(module);
  bind_scan(module);
  bind_metadata(module);
}
