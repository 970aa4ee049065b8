#include "keys.hpp"

#include <stdexcept>

#include "api/keys.hpp"
#include "binding.hpp"
#include "interpreter.hpp"

namespace parquetry::python {
namespace {

std::string string_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

std::optional<std::string> ask_python(nb::handle find, const KeyRequest& request) {
  const InPython python;
  if (!python) throw std::runtime_error("Python is exiting");
  try {
    const nb::object key = find(nb::bytes(request.metadata.data(), request.metadata.size()),
                                decode_path(request.file), decode(request.column));
    if (key.is_none()) return std::nullopt;
    if (nb::isinstance<nb::bytes>(key)) return string_of(nb::borrow<nb::bytes>(key));
    throw std::invalid_argument(std::string("a key must be bytes, not ") +
                                nb::inst_name(key).c_str());
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;  // KeyboardInterrupt
    // Its text might hold a key.
    throw PythonFailure(nb::type_name(error.type()).c_str(), nb::borrow(error.value()));
  }
}

void set_keys(ReadOptions& options, nb::handle find) {
  options.decryption.keys = [find, kept = keep(nb::borrow(find))](const KeyRequest& request) {
    return ask_python(find, request);
  };
}

}  // namespace

void bind_keys(nb::module_& module, nb::class_<ReadOptions>& options) {
  options.def("set_keys", set_keys);
  options.def("set_aad_prefix", [](ReadOptions& own, const nb::bytes& prefix) {
    own.decryption.aad_prefix = string_of(prefix);
  });
  module.def(
      "unwrap_key", [](const nb::bytes& wrapped, const nb::bytes& key, const nb::bytes& aad) {
        const std::string plain = unwrap_key(string_of(wrapped), string_of(key), string_of(aad));
        return nb::bytes(plain.data(), plain.size());
      });
}

}  // namespace parquetry::python
