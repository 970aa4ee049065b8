// The parts of the extension module, parquetry._core. The package around it is the public API.
#pragma once

#include <nanobind/nanobind.h>

#include <optional>
#include <string_view>

#include "api/calls.hpp"
#include "gil.hpp"
#include "parquetry/arrow_handle.hpp"
#include "parquetry/filter.hpp"
#include "parquetry/source.hpp"

namespace parquetry::python {

namespace nb = nanobind;

struct HeldSource {
  Source source;
  /// Keeps a buffer's bytes where they are.
  nb::object keeper;
  /// If set, it takes the place of `source`.
  std::optional<Sources> list;
  /// If set, they are open.
  std::optional<Reader> reader;

  [[nodiscard]] std::span<const Source> sources() const {
    return list ? std::span(*list) : std::span(&source, 1);
  }
  /// The open Reader, or else one for a call with these options.
  [[nodiscard]] Reader open(const ReadOptions& options, const Directory& directory = {}) const {
    return reader ? *reader : open_for_call(sources(), !list, options, directory);
  }
};

/// A file's own text, which need not be UTF-8.
inline nb::str decode(std::string_view text) {
  PyObject* decoded =
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "backslashreplace");
  if (decoded == nullptr) nb::raise_python_error();
  return nb::steal<nb::str>(decoded);
}

/// As os.fsdecode.
inline nb::str decode_path(std::string_view path) {
  PyObject* decoded =
      PyUnicode_DecodeFSDefaultAndSize(path.data(), static_cast<Py_ssize_t>(path.size()));
  if (decoded == nullptr) nb::raise_python_error();
  return nb::steal<nb::str>(decoded);
}

template <class Work>
auto without_gil(const Work& work) {
  const GilReleased released;
  return work();
}

nb::capsule schema_capsule(ArrowHandle<ArrowSchema> schema);

/// From what _core.describe_schema gave.
std::shared_ptr<const ArrowSchema> described_schema(const nb::tuple& description);

/// In the form that _filter.py reduces a literal to.
nb::object from_literal(const Literal& literal);

/// What a Python source raised to cause this error, or the OSError for a server's failure; or null.
nb::object python_cause(const std::exception& error);

void bind_schema(nb::module_& module);
void bind_sources(nb::module_& module);
void bind_listing(nb::module_& module);
void bind_channel(nb::module_& module);
void bind_plan(nb::module_& module);
void bind_table(nb::module_& module);
void bind_table_source(nb::module_& module);
void bind_dlpack(nb::module_& module);
void bind_filter(nb::module_& module);
void bind_read(nb::module_& module);
void bind_scan(nb::module_& module);
void bind_metadata(nb::module_& module);

}  // namespace parquetry::python
