// The rows of a file that a filter may match, by its statistics, bloom filters and page indexes.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "filter/bound_filter.hpp"
#include "filter/index_cache.hpp"
#include "format/footer.hpp"
#include "io/input.hpp"

namespace parquetry {

struct RowRange {
  int64_t begin = 0;
  int64_t end = 0;
};

/// One file's. The filter, the input, the footer and the caches must outlive it.
class Pruner {
 public:
  /// `stored` has the file's own fields for the filter's columns, under the names that the filter
  /// uses; their types may be narrower than the bound ones. A column that is neither there nor
  /// among the constants prunes nothing. Without a cache for each group, a call reads what it
  /// needs.
  Pruner(const BoundFilter& filter, const Input& input, const Footer& footer, const Schema& stored,
         std::span<const ConstantColumn> constants = {}, std::span<IndexCache> caches = {});

  /// Ranges of the group's rows, from 0, outside which no row matches. They ascend, are not empty
  /// and don't touch. Any thread may call it. Throws only what the input does.
  [[nodiscard]] std::vector<RowRange> candidate_rows(size_t group) const;

 private:
  struct Probe;
  class Group;

  const BoundFilter& filter_;
  const Input& input_;
  const Footer& footer_;
  std::span<IndexCache> caches_;
  /// For each of the filter's tests: whether the constants allow it.
  std::vector<bool> allowed_;
  /// For each test, and each of its columns. Null where the file's statistics tell nothing.
  std::vector<std::vector<std::shared_ptr<const Probe>>> probes_;
};

}  // namespace parquetry
