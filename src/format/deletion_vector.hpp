// The positions of a file's deleted rows. They stay compressed, as a Roaring bitmap.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "format/roaring_container.hpp"

namespace parquetry {

class DeletionVector {
 public:
  DeletionVector() = default;
  /// `bytes` are as in TableFile::deleted, and must outlive it. Throws CorruptFileError, which
  /// doesn't name the file.
  explicit DeletionVector(std::string_view bytes);

  /// Those that may have a position from `begin` up to `end`.
  [[nodiscard]] std::span<const RoaringContainer> containers(int64_t begin, int64_t end) const;
  [[nodiscard]] int64_t count(int64_t begin, int64_t end) const;
  /// The deleted positions in that range, in order.
  [[nodiscard]] std::vector<int64_t> positions(int64_t begin, int64_t end) const;

 private:
  std::vector<RoaringContainer> containers_;
};

}  // namespace parquetry
