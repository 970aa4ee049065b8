// The host's list of a column chunk's pages, and of the rows that each holds. It grows as far as
// reads need it.
#pragma once

#include <array>
#include <map>
#include <mutex>

#include "filter/prune.hpp"
#include "io/page_walk.hpp"
#include "io/prefetcher.hpp"
#include "plan/dataset.hpp"

namespace parquetry {

struct ListedPage : WalkedPage {
  static constexpr int64_t kUncounted = -1;

  /// The rows that start in it, counted in its row group.
  int64_t first_row = 0;
  int64_t rows = kUncounted;
  /// It may start with the rest of the row before.
  bool may_continue = false;
  /// With its header, if an offset index has told. header_size is 0 until that has been read.
  int64_t indexed_size = 0;

  [[nodiscard]] int64_t begin_row() const { return first_row - (may_continue ? 1 : 0); }
  [[nodiscard]] int64_t end_row() const { return std::max(first_row + rows, begin_row() + 1); }
};

/// The bytes of a remote chunk that one read holds while it walks the headers, so that the walk
/// takes few requests and fetching those pages takes none.
struct WalkAhead {
  Prefetcher held;
  /// The least that it asks for at once.
  int64_t stride = 0;
};

/// Empty if the chunk has none that fits it.
std::vector<PageLocation> offset_index_of(const DatasetGroup& group, uint32_t column);

/// Any thread may use it.
class PageDirectory {
 public:
  /// Whether a wanted row lies from `begin` up to `end`.
  using HasWantedRow = std::function<bool(int64_t begin, int64_t end)>;

  /// With `use_index`, it takes the chunk's offset index if there is one. Else it walks headers.
  PageDirectory(const DatasetGroup& group, uint32_t column, bool use_index, WalkAhead& ahead);

  [[nodiscard]] bool is_from_index() const { return is_from_index_; }

  /// The dictionary and all data pages, of a directory that is not from an index.
  std::vector<ListedPage> all(WalkAhead& ahead);

  /// Only its levels tell the rows of a list's page. Gives the next pages to count, for about
  /// `most_rows` rows at most; none once all pages of the rows below `end` are counted.
  std::vector<ListedPage> to_count(int64_t end, int64_t most_rows, WalkAhead& ahead);
  /// For each of those in turn. Gives the page with its rows.
  ListedPage set_rows(uint32_t number, int64_t rows);

  /// The pages within `rows` that have a wanted row. First comes the dictionary, if one of them
  /// uses it or `with_dictionary` is set.
  std::vector<ListedPage> choose(RowRange rows, const HasWantedRow& wanted, bool with_dictionary,
                                 WalkAhead& ahead);

  /// The number and the offset of the first data page that may hold this row or a later one.
  [[nodiscard]] WalkedPage first_from(int64_t row);

 private:
  void take_index(const DatasetGroup& group, uint32_t column, WalkAhead& ahead);
  /// Lists the next page.
  void walk(WalkAhead& ahead);
  void read_headers(std::span<ListedPage* const> pages, WalkAhead& ahead);
  [[nodiscard]] size_t index_from(int64_t row) const;

  const Input& input_;
  int64_t group_rows_;
  bool flat_;
  bool is_from_index_ = false;

  std::mutex mutex_;
  PageWalk walk_;
  std::optional<ListedPage> dictionary_;
  std::optional<uint32_t> second_dictionary_;
  /// Data pages that have values. The first `counted_` have their rows.
  HostVector<ListedPage> pages_;
  size_t counted_ = 0;
  int64_t counted_rows_ = 0;
};

/// The directories that an open Reader keeps. Any thread may use them.
class PageDirectories {
 public:
  std::shared_ptr<PageDirectory> of(const DatasetGroup& group, uint32_t column, bool use_index,
                                    WalkAhead& ahead);

 private:
  struct Shard {
    std::mutex mutex;
    std::map<std::tuple<const DatasetFile*, int64_t, uint32_t, bool>,
             std::shared_ptr<PageDirectory>>
        directories;
  };

  /// All threads open a step's chunks at once, and would mostly sleep on one lock.
  std::array<Shard, 61> shards_;
};

}  // namespace parquetry
