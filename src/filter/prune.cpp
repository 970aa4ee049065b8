#include "filter/prune.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <unordered_map>

#include "filter/field_finder.hpp"
#include "filter/stored_column.hpp"
#include "filter/value_set.hpp"

namespace parquetry {
namespace {

using Ranges = std::vector<RowRange>;

/// More values than this are all but sure to pass a bloom filter.
constexpr size_t kMaxBloomValues = 1024;

/// `range` doesn't start before the last one does.
void append(Ranges& ranges, RowRange range) {
  if (range.begin >= range.end) return;
  if (ranges.empty() || ranges.back().end < range.begin) return ranges.push_back(range);
  ranges.back().end = max_of(ranges.back().end, range.end);
}

Ranges intersection(const Ranges& some, const Ranges& others) {
  Ranges shared;
  for (auto a = some.begin(), b = others.begin(); a != some.end() && b != others.end();) {
    append(shared, {max_of(a->begin, b->begin), min_of(a->end, b->end)});
    ++(a->end < b->end ? a : b);
  }
  return shared;
}

bool has_nan(const ValueSet& set) {
  return set.negated ||
         (set.listed && !set.keys.empty() &&
          (set.keys.front() < float_key_of(-HUGE_VAL) || set.keys.back() > float_key_of(HUGE_VAL)));
}

bool may_meet(const ValueSet& set, const Contents& contents) {
  if (contents.nulls && set.has_null) return true;
  if (!contents.values || set.is_empty()) return false;
  if (!contents.bounds || (contents.nans && has_nan(set))) return true;
  return set.reaches(contents.bounds->low, contents.bounds->high);
}

}  // namespace

/// A test's use of one of the file's columns.
struct Pruner::Probe {
  const ValueSet& set;
  uint32_t column;
  StoredColumn stored;
};

/// Asks the footer first, then bloom filters, then page indexes.
class Pruner::Group {
 public:
  Group(const Pruner& pruner, size_t index, IndexCache& cache)
      : pruner_(pruner), index_(index), cache_(cache) {}

  /// The rows that may meet the node.
  Ranges candidates(const FilterNode& node) {
    if (node.kind == FilterNode::Kind::kAny) return candidates_of_any(node.parts);
    const bool is_test = node.kind == FilterNode::Kind::kTest;
    const std::span<const FilterNode> parts = is_test ? std::span(&node, 1) : node.parts;
    const auto passes_bloom = [&](const FilterNode& part) {
      const Probe* probe = set_probe(part);
      return probe == nullptr || passes_bloom_filter(*probe);
    };
    Ranges ranges;
    if (holds(node, [&](size_t test) { return passes_statistics(test); }) &&
        std::ranges::all_of(parts, passes_bloom)) {
      append(ranges, {0, pruner_.footer_.row_groups[index_].rows});
    }
    for (const FilterNode& part : parts) {
      if (ranges.empty()) break;
      if (part.kind != FilterNode::Kind::kTest) ranges = intersection(ranges, candidates(part));
      if (const Probe* probe = set_probe(part)) narrow_to_pages(*probe, ranges);
    }
    return ranges;
  }

 private:
  /// What is known of one chunk, which several probes may ask about.
  struct Known {
    Known(const Footer& footer, size_t group, const Probe& probe)
        : info(footer, group, probe.column),
          contents(probe.stored.chunk_contents(info.statistics)) {}

    ChunkInfo info;
    Contents contents;
    std::optional<std::vector<Contents>> pages;
  };

  Known& known(const Probe& probe) {
    return known_.try_emplace(probe.column, pruner_.footer_, index_, probe).first->second;
  }

  Ranges candidates_of_any(std::span<const FilterNode> parts) {
    Ranges found;
    for (const FilterNode& part : parts)
      std::ranges::copy(candidates(part), std::back_inserter(found));
    std::ranges::sort(found, {}, &RowRange::begin);
    Ranges joined;
    for (const RowRange& range : found) append(joined, range);
    return joined;
  }

  /// Null unless the node tests a stored column against a set of values.
  [[nodiscard]] const Probe* set_probe(const FilterNode& node) const {
    if (node.kind != FilterNode::Kind::kTest || pruner_.filter_.tests()[node.test].predicate)
      return nullptr;
    return pruner_.probes_[node.test][0].get();
  }

  bool passes_statistics(size_t index) {
    if (!pruner_.allowed_[index]) return false;
    const BoundTest& test = pruner_.filter_.tests()[index];
    const auto& probes = pruner_.probes_[index];
    if (!test.predicate) return !probes[0] || may_meet(probes[0]->set, known(*probes[0]).contents);
    std::vector<Contents> contents;
    contents.reserve(probes.size());
    for (const auto& probe : probes)
      contents.push_back(probe ? known(*probe).contents : Contents());
    return test.may_match(contents);
  }

  bool passes_bloom_filter(const Probe& probe) {
    const ValueSet& set = probe.set;
    if (!set.listed || set.negated || !probe.stored.trusts_bloom_filter()) return true;
    const Known& chunk = known(probe);
    const Contents& contents = chunk.contents;
    if (chunk.info.bloom_filter.offset == 0 || (contents.nulls && set.has_null) ||
        (contents.nans && has_nan(set))) {
      return true;
    }
    const std::span<const Key> keys =
        contents.bounds ? set.keys_within(contents.bounds->low, contents.bounds->high) : set.keys;
    if (keys.size() > kMaxBloomValues) return true;
    std::vector<std::string> values;
    for (const Key& key : keys) {
      std::optional<std::string> value = probe.stored.hashed_form(key);
      if (!value) return true;
      values.push_back(std::move(*value));
    }
    return cache_.may_have_any(pruner_.input_, chunk.info, values);
  }

  void narrow_to_pages(const Probe& probe, Ranges& ranges) {
    Known& chunk = known(probe);
    if (chunk.info.column_index.offset == 0 || !probe.stored.trusts_pages()) return;
    const std::vector<Statistics>& pages = cache_.page_statistics(pruner_.input_, chunk.info);
    if (!chunk.pages) chunk.pages = probe.stored.page_contents(chunk.info.statistics, pages);
    if (chunk.pages->empty()) return;
    Ranges kept;
    int64_t row = 0;
    for (size_t i = 0; i < pages.size(); row += pages[i++].rows) {
      if (may_meet(probe.set, (*chunk.pages)[i])) append(kept, {row, row + pages[i].rows});
    }
    ranges = intersection(ranges, kept);
  }

  const Pruner& pruner_;
  size_t index_;
  IndexCache& cache_;
  /// By column.
  std::unordered_map<uint32_t, Known> known_;
};

Pruner::Pruner(const BoundFilter& filter, const Input& input, const Footer& footer,
               const Schema& stored, std::span<const ConstantColumn> constants,
               std::span<IndexCache> caches)
    : filter_(filter), input_(input), footer_(footer), caches_(caches) {
  const Trust trust = trust_in(footer.created_by);
  const std::vector<ColumnOrder> orders = read_column_orders(footer);
  FieldFinder fields(stored);
  const auto probe = [&](const BoundTest& test, size_t column) -> std::shared_ptr<const Probe> {
    const std::string& name = test.columns[column];
    if (std::ranges::count(constants, name, &ConstantColumn::name) != 0) return nullptr;
    const std::vector<const Field*> path = fields.find(name).fields;
    if (path.empty() || !path.back()->children.empty()) return nullptr;
    const Field& leaf = *path.back();
    if (test.predicate && key_type(leaf) != test.types[column]) return nullptr;
    const ValueSet* set = test.predicate ? &test.values : filter.values(test, leaf);
    // No value of the type matches, but a stored one beyond its range may: decoding will tell.
    const bool may_be_beyond = leaf.type.id == TypeId::kTimestamp && leaf.leaf.stored_width > 8;
    if (set == nullptr || (may_be_beyond && set->is_empty())) return nullptr;
    return std::make_shared<Probe>(
        Probe{*set, leaf.column, {footer, leaf, orders[leaf.column], trust}});
  };
  for (const BoundTest& test : filter.tests()) {
    allowed_.push_back(allows(test, constants));
    auto& probes = probes_.emplace_back();
    for (size_t i = 0; i < test.columns.size(); ++i) probes.push_back(probe(test, i));
  }
}

std::vector<RowRange> Pruner::candidate_rows(size_t group) const {
  IndexCache own;
  return Group(*this, group, caches_.empty() ? own : caches_[group]).candidates(filter_.root());
}

}  // namespace parquetry
