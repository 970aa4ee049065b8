// What to say of a column's name that is not known.
#pragma once

#include <array>
#include <set>
#include <string>
#include <string_view>

namespace parquetry {

/// Keeps the few known names that are the fewest edits away. A change of case is no edit.
class NearestNames {
 public:
  explicit NearestNames(std::string_view unknown);

  /// Takes time in proportion to the name's length.
  void consider(std::string_view known);
  /// Empty if none is within this many edits.
  [[nodiscard]] std::string nearest(std::size_t most_edits) const;
  /// "there is no column 'prize'; the nearest names are 'price', ...", as printable text.
  [[nodiscard]] std::string message() const;

 private:
  /// A bit for each compared byte of the unknown name.
  using Bits = __uint128_t;
  /// Of a longer name, the end is compared.
  static constexpr std::size_t kComparedBytes = 8 * sizeof(Bits);

  static std::string_view compared_part(std::string_view name);
  [[nodiscard]] std::size_t edits_to(std::string_view known) const;

  std::string unknown_;
  /// For each byte, where the unknown name has it.
  std::array<Bits, 256> places_{};
  std::set<std::pair<std::size_t, std::string>> nearest_;
};

}  // namespace parquetry
