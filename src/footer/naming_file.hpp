// The stages' errors say what is wrong and where in the file. This adds which file.
#pragma once

#include "device/shortage.hpp"
#include "fetch/input.hpp"
#include "parquetry/error.hpp"

namespace parquetry {

/// Gives work()'s result. An error that is about the file's contents gets the input's name first.
template <class Work>
auto naming_file(const Input& input, const Work& work) {
  const auto named = [&](const ParquetError& error) { return input.name() + ": " + error.what(); };
  return naming_shortages([&] { return input.name(); },
                          [&] {
                            try {
                              return work();
                            } catch (const CorruptFileError& error) {
                              throw CorruptFileError(named(error));
                            } catch (const UnsupportedError& error) {
                              throw UnsupportedError(named(error));
                            } catch (const LimitError& error) {
                              throw LimitError(named(error));
                            }
                          });
}

}  // namespace parquetry
