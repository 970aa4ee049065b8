#include "plan/variant_path.hpp"

#include <fmt/format.h>

#include <charconv>
#include <stdexcept>

#include "base/text.hpp"

namespace parquetry {
namespace {

class PathParser {
 public:
  explicit PathParser(std::string_view text) : text_(text), rest_(text) {}

  std::vector<PathStep> parse() {
    if (!take('$')) refuse("must start with $");
    std::vector<PathStep> steps;
    while (!rest_.empty()) {
      if (take('.')) {
        steps.push_back({at_quote() ? quoted() : bare_name()});
        continue;
      }
      if (!take('[')) refuse("needs . or [ before each step");
      steps.push_back(at_quote() ? PathStep{quoted()} : PathStep{.index = index()});
      if (!take(']')) refuse("lacks a ]");
    }
    return steps;
  }

 private:
  [[noreturn]] void refuse(std::string_view cause) const {
    throw std::invalid_argument(fmt::format("the path '{}' {}", printable(text_), cause));
  }

  bool take(char wanted) {
    if (!rest_.starts_with(wanted)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  [[nodiscard]] bool at_quote() const { return rest_.starts_with('"') || rest_.starts_with('\''); }

  std::string bare_name() {
    const std::string_view name = rest_.substr(0, rest_.find_first_of(".[]"));
    if (name.empty()) refuse("has no name after a dot");
    if (name == "*") refuse("has a wildcard, but must lead to one value");
    rest_.remove_prefix(name.size());
    return std::string(name);
  }

  std::string quoted() {
    const char quote = rest_[0];
    rest_.remove_prefix(1);
    std::string name;
    for (; !take(quote); rest_.remove_prefix(1)) {
      if (take('\\') && !at_quote() && !rest_.starts_with('\\')) {
        refuse("has a backslash that no quote or backslash follows");
      }
      if (rest_.empty()) refuse("lacks a closing quote");
      name += rest_[0];
    }
    return name;
  }

  uint32_t index() {
    uint32_t number = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), number);
    if (error != std::errc{})
      refuse("needs a quoted name, or an index from 0 to 2^32 - 1, after [");
    rest_.remove_prefix(end - rest_.data());
    return number;
  }

  std::string_view text_;
  std::string_view rest_;
};

}  // namespace

std::vector<PathStep> parse_variant_path(std::string_view text) { return PathParser(text).parse(); }

}  // namespace parquetry
