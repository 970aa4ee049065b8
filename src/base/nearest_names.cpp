#include "base/nearest_names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "base/text.hpp"

namespace parquetry {

NearestNames::NearestNames(std::string_view unknown) : unknown_(unknown) {
  Bits place = 1;
  for (const unsigned char letter : compared_part(unknown)) {
    places_[std::tolower(letter)] |= place;
    places_[std::toupper(letter)] |= place;
    place <<= 1;
  }
}

std::string_view NearestNames::compared_part(std::string_view name) {
  return name.substr(name.size() - std::min(name.size(), kComparedBytes));
}

/// Myers's method: a column of the table of edit distances is held as its steps up and down.
std::size_t NearestNames::edits_to(std::string_view known) const {
  std::size_t edits = compared_part(unknown_).size();
  if (edits == 0) return known.size();
  const Bits last = Bits{1} << (edits - 1);
  Bits rises = ~Bits{0};
  Bits falls = 0;
  for (const unsigned char letter : compared_part(known)) {
    const Bits same = places_[letter];
    const Bits as_diagonal = (((same & rises) + rises) ^ rises) | same | falls;
    const Bits grown = falls | ~(as_diagonal | rises);
    const Bits shrunk = rises & as_diagonal;
    edits = edits + ((grown & last) != 0) - ((shrunk & last) != 0);
    rises = shrunk << 1 | ~(as_diagonal | grown << 1 | 1);
    falls = (grown << 1 | 1) & as_diagonal;
  }
  return edits;
}

void NearestNames::consider(std::string_view known) {
  constexpr std::size_t kSuggestions = 3;
  std::size_t edits = edits_to(known);
  // Leaving out the structs around a field counts as one edit.
  if (const std::size_t dot = known.rfind('.'); dot != known.npos) {
    edits = std::min(edits, 1 + edits_to(known.substr(dot + 1)));
  }
  if (nearest_.size() == kSuggestions && edits > nearest_.rbegin()->first) return;
  nearest_.emplace(edits, known);
  if (nearest_.size() > kSuggestions) nearest_.erase(std::prev(nearest_.end()));
}

std::string NearestNames::nearest(std::size_t most_edits) const {
  return nearest_.empty() || nearest_.begin()->first > most_edits ? "" : nearest_.begin()->second;
}

std::string NearestNames::message() const {
  std::string message = fmt::format("there is no column '{}'", printable(unknown_));
  const char* separator = "; the nearest names are ";
  for (const auto& [edits, known] : nearest_) {
    message += fmt::format("{}'{}'", std::exchange(separator, ", "), printable(known));
  }
  return message;
}

}  // namespace parquetry
