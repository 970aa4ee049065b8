// Running out of memory or threads, wherever it happens, is a LimitError that names the file.
#pragma once

#include <new>
#include <string>
#include <system_error>

#include "parquetry/error.hpp"

namespace parquetry {

/// A limit that was passed where the file's name isn't known.
class Shortage : public LimitError {
 public:
  using LimitError::LimitError;
};

/// Gives work()'s result. A shortage of any type becomes a LimitError that starts with name().
template <class Name, class Work>
auto naming_shortages(const Name& name, const Work& work) {
  const auto named = [&](const std::string& cause) { return LimitError(name() + (": " + cause)); };
  try {
    return work();
  } catch (const Shortage& error) {
    throw named(error.what());
  } catch (const std::bad_alloc&) {
    throw named("out of memory on cpu");
  } catch (const std::length_error&) {
    throw named("out of memory on cpu: a list is longer than any memory");
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::resource_unavailable_try_again) throw;
    throw named("no thread can be started: the process is at its limit of threads or memory");
  }
}

}  // namespace parquetry
