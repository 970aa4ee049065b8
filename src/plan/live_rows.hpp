// Callers count only the rows that are not deleted, and pages hold all.
#pragma once

#include "plan/dataset.hpp"

namespace parquetry {

class LiveRows {
 public:
  explicit LiveRows(const DatasetGroup& group)
      : first_(group.position),
        deleted_(group.file->deleted.positions(first_, first_ + group.rows)) {}

  /// Where the live row with this index lies in the group. The indexes must not descend.
  int64_t stored_row(int64_t index) {
    while (passed_ < std::ssize(deleted_) && deleted_[passed_] - first_ <= index + passed_)
      ++passed_;
    return index + passed_;
  }

 private:
  int64_t first_;
  std::vector<int64_t> deleted_;
  int64_t passed_ = 0;
};

}  // namespace parquetry
