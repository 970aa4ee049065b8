#include <stdexcept>
#include <string>
#include <vector>

#include "../../cli/variant_text.hpp"
#include "base/text.hpp"
#include "checked_read.hpp"
#include "targets.hpp"

namespace parquetry::fuzz {
namespace {

/// An allocation of the part's exact size, so that any byte past it shows.
std::vector<char> own_copy(std::string_view part) { return {part.begin(), part.end()}; }

}  // namespace

void fuzz_variant_value(Parts input) {
  const std::vector<char> metadata = own_copy(input.next());
  const std::vector<char> value = own_copy(input.next());
  std::string json;
  outcome_of([&] {
    cli::append_variant(json, {metadata.data(), metadata.size()}, {value.data(), value.size()},
                        SIZE_MAX);
  });
  require(is_utf8(json), "the JSON is UTF-8");
}

void fuzz_variant(Parts input) {
  Request request(Choices(input.next()), INT64_MAX, "");
  const std::string_view data = input.next();
  const std::vector<char> file = make_file(data, input.next());
  request.options.unshred_variants = true;
  checked_read({source_of(file)}, request);

  request.options.columns.emplace();
  while (!input.empty()) {
    const std::string path(input.next());
    request.options.variant_fields = {{"field", "v", path, std::string(input.next())}};
    try {
      checked_read({source_of(file)}, request);
    } catch (const std::invalid_argument& error) {
      const std::string_view cause = error.what();
      require(cause.starts_with("variant field") || cause.find("column") != cause.npos, cause);
    }
  }
}

}  // namespace parquetry::fuzz
