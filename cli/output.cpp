#include "output.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "progress.hpp"

namespace parquetry::cli {
namespace {

void check_output() {
  if (std::ferror(stdout) == 0) return;
  throw std::system_error(errno, std::generic_category(), "cannot write the output");
}

}  // namespace

bool output_is_terminal() {
  static const bool is_terminal = isatty(STDOUT_FILENO) != 0;
  return is_terminal;
}

void write_text(std::string_view text) {
  if (output_is_terminal()) erase_progress();
  std::fwrite(text.data(), 1, text.size(), stdout);
  check_output();
}

void write_line(std::string_view line) {
  write_text(line);
  write_text("\n");
}

void flush_output() {
  std::fflush(stdout);
  check_output();
}

}  // namespace parquetry::cli
