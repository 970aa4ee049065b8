#include "standard_input.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <system_error>

#include "parquetry/error.hpp"

namespace parquetry::cli {
namespace {

constexpr const char* kPath = "/dev/stdin";

template <class Result>
Result checked(Result result, const std::string& action) {
  if (result >= 0) return result;
  throw SourceError(action + ": " + std::generic_category().message(errno), {kPath});
}

/// The footer comes last, so a pipe's bytes must all be kept. They may be more than memory holds.
void replace_by_temporary_file() {
  const std::filesystem::path folder = std::filesystem::temp_directory_path();
  const std::string copying = "it can't be copied to " + folder.native();
  std::string name = folder / "parquetry-XXXXXX";
  const int file = checked(mkstemp(name.data()), copying);
  unlink(name.c_str());
  std::vector<char> bytes(size_t{1} << 20);
  while (const ssize_t size =
             checked(::read(STDIN_FILENO, bytes.data(), bytes.size()), "it can't be read")) {
    for (ssize_t done = 0; done < size;)
      done += checked(write(file, bytes.data() + done, size - done), copying);
  }
  checked(dup2(file, STDIN_FILENO), copying);
  close(file);
}

}  // namespace

void resolve_standard_input(std::vector<std::string>& files) {
  struct stat input{};
  const bool has_bytes = fstat(STDIN_FILENO, &input) == 0 && !S_ISCHR(input.st_mode);
  if (files.empty() && !has_bytes) throw std::invalid_argument("FILE is required");
  if (files.empty()) files.emplace_back(kPath);
  std::ranges::replace(files, std::string("-"), std::string(kPath));
  if (std::ranges::count(files, kPath) == 0) return;
  if (!has_bytes) throw std::invalid_argument("standard input is neither a pipe nor a file");
  if (!S_ISREG(input.st_mode)) replace_by_temporary_file();
}

}  // namespace parquetry::cli
