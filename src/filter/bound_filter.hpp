// A filter whose columns are found and whose literals are converted to their types.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "filter/predicate.hpp"
#include "filter/value_set.hpp"

namespace parquetry {

/// The columns that a filter names, each once, as ReadOptions::columns takes them.
std::vector<std::string> filter_columns(const Filter& filter);

/// Whether the filter compares some column with one of this name.
bool is_compared_with(const Filter& filter, std::string_view name);

/// A column with one value in all of a file's rows: a partition's, or null for a missing one.
struct ConstantColumn {
  std::string name;
  /// Of a kind that the column's type can be compared with.
  Literal value;
};

/// A leaf of a filter.
struct BoundTest {
  std::vector<std::string> columns;
  /// Of those columns, in the bound schema.
  std::vector<KeyType> types;
  /// A row meets the test if its one column's value is in this set. With a predicate, the set has
  /// no keys: it says whether the predicate must be false, and whether a row with a null matches.
  ValueSet values;
  std::shared_ptr<const Predicate> predicate;
  /// What the set was made from, with each literal in its column's terms.
  Condition condition;
  Negation negation = Negation::kNone;

  /// For a predicate. False only if no row matches where the columns have these contents.
  [[nodiscard]] bool may_match(std::span<const Contents> contents) const;
};

/// Each `not` has been moved down into the tests, so a node is true or else doesn't match, and
/// SQL's "unknown" needs no value of its own.
struct FilterNode {
  enum class Kind : uint8_t { kAll, kAny, kTest };

  /// Without parts, kAll is true and kAny is false.
  Kind kind = Kind::kAll;
  /// None has this node's kind.
  std::vector<FilterNode> parts;
  /// Among BoundFilter::tests().
  size_t test = 0;
};

/// Any thread may use it.
class BoundFilter {
 public:
  /// What a condition means whose column the schema lacks.
  enum class Absent : uint8_t { kIsError, kMayMatch };

  /// `schema` has the filter's columns, and maybe others. Throws std::invalid_argument for an
  /// unknown column, or for a comparison or a literal that doesn't suit its column.
  BoundFilter(const Filter& filter, const Schema& schema, Absent absent = Absent::kIsError);

  [[nodiscard]] const FilterNode& root() const { return root_; }
  [[nodiscard]] std::span<const BoundTest> tests() const { return tests_; }

  /// False if no row can match in a file with these constants. Other columns may hold anything.
  [[nodiscard]] bool may_match(std::span<const ConstantColumn> constants) const;
  /// The values of one of tests(), in a file's narrower type. Null if they compare in another way.
  [[nodiscard]] const ValueSet* values(const BoundTest& test, const Field& stored) const;

 private:
  std::vector<BoundTest> tests_;
  FilterNode root_;
  mutable std::mutex mutex_;
  mutable std::map<std::pair<const BoundTest*, DataType>, ValueSet> stored_;
};

/// False only if the test is on the constants, and they fail it.
bool allows(const BoundTest& test, std::span<const ConstantColumn> constants);

/// Whether the node is true if each test is as passes(its index) says.
template <class Passes>
bool holds(const FilterNode& node, const Passes& passes) {
  if (node.kind == FilterNode::Kind::kTest) return passes(node.test);
  const bool any = node.kind == FilterNode::Kind::kAny;
  for (const FilterNode& part : node.parts) {
    if (holds(part, passes) == any) return any;
  }
  return !any;
}

}  // namespace parquetry
