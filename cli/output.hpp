// Standard output.
#pragma once

#include <cerrno>
#include <cstdio>
#include <string_view>
#include <system_error>

namespace parquetry::cli {

inline void check_output(bool written) {
  if (!written) throw std::system_error(errno, std::generic_category(), "cannot write the output");
}

inline void write_line(std::string_view line) {
  check_output(std::fwrite(line.data(), 1, line.size(), stdout) == line.size() &&
               std::fputc('\n', stdout) != EOF);
}

inline void flush_output() { check_output(std::fflush(stdout) == 0); }

}  // namespace parquetry::cli
