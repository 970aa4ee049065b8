#include "filter/bound_filter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <iterator>
#include <stdexcept>
#include <unordered_set>

#include "base/filter_text.hpp"
#include "base/text.hpp"
#include "filter/box_filter.hpp"
#include "filter/column_pair.hpp"
#include "filter/field_finder.hpp"
#include "filter/like.hpp"
#include "filter/literals.hpp"

namespace parquetry {
namespace {

using Kind = FilterNode::Kind;

bool is_null(const Literal& literal) { return std::holds_alternative<std::monostate>(literal); }

bool tests_for_null(Comparison comparison) {
  return comparison == Comparison::kIsNull || comparison == Comparison::kIsNotNull;
}

bool has_parts(const Condition& condition) { return condition.comparison >= Comparison::kAnd; }

/// Calls visit(name) for each column of the condition.
template <class Visit>
void for_each_column(const Condition& condition, const Visit& visit, int depth = 0) {
  check_filter_depth(depth);
  if (!has_parts(condition)) visit(condition.column);
  if (condition.other_column) visit(*condition.other_column);
  for (const Condition& part : condition.parts) for_each_column(part, visit, depth + 1);
}

void add_part(FilterNode& node, FilterNode part) {
  if (part.kind != node.kind && part.parts.size() == 1) {
    add_part(node, std::move(part.parts[0]));
  } else if (part.kind == node.kind) {
    std::ranges::move(part.parts, std::back_inserter(node.parts));
  } else {
    node.parts.push_back(std::move(part));
  }
}

/// With `negated`, each function gives the node for the rows where its condition is false.
class Binder {
 public:
  Binder(const Schema& schema, BoundFilter::Absent absent, std::vector<BoundTest>& tests)
      : fields_(schema), absent_(absent), tests_(tests) {}

  FilterNode join(std::span<const Condition> parts, bool all, bool negated, int depth) {
    FilterNode node{all != negated ? Kind::kAll : Kind::kAny};
    for (const Condition& part : parts) add_part(node, bind(part, negated, depth));
    return node;
  }

 private:
  FilterNode bind(const Condition& condition, bool negated, int depth) {
    check_filter_depth(depth);
    if (has_parts(condition)) {
      return join(condition.parts, condition.comparison != Comparison::kOr,
                  negated != (condition.comparison == Comparison::kNot), depth + 1);
    }
    bool is_absent = false;
    for_each_column(condition,
                    [&](const auto& name) { is_absent |= fields_.find(name).fields.empty(); });
    if (is_absent && absent_ == BoundFilter::Absent::kMayMatch) return {};
    try {
      return leaf(condition, negated);
    } catch (const std::invalid_argument& error) {
      throw std::invalid_argument(
          fmt::format("can't filter on '{}': {}", printable(condition.column), error.what()));
    }
  }

  const Field& column_named(const std::string& name, Comparison comparison) {
    const FieldPath path = fields_.find(name);
    if (path.fields.empty()) {
      throw std::invalid_argument("there is no such column outside lists and maps");
    }
    if (path.is_ambiguous) throw std::invalid_argument("several columns have that name");
    const Field& field = *path.fields.back();
    if (!field.children.empty() && !tests_for_null(comparison)) {
      throw std::invalid_argument("it is a list, a map or a struct, which only 'is null' can test");
    }
    return field;
  }

  FilterNode leaf(const Condition& condition, bool negated) {
    const Comparison comparison = condition.comparison;
    const Field& column = column_named(condition.column, comparison);
    if (condition.other_column) {
      expect_values(condition, 0);
      const Field& other = column_named(*condition.other_column, comparison);
      return add(compare_columns(column, comparison, other), negated,
                 {condition.column, *condition.other_column});
    }
    if (comparison == Comparison::kLike) return like(column, condition, negated);
    if (comparison == Comparison::kIntersects) {
      if (column.layout() == Layout::kNull) return {Kind::kAny};
      return add(intersects_box(column, condition), negated, {condition.column});
    }
    if (comparison != Comparison::kBetween) return add(column, condition, negated);
    expect_values(condition, 2);
    return {negated ? Kind::kAny : Kind::kAll,
            {add(column, {condition.column, Comparison::kGreaterOrEqual, {condition.values[0]}},
                 negated),
             add(column, {condition.column, Comparison::kLessOrEqual, {condition.values[1]}},
                 negated)}};
  }

  /// The text before the first wildcard is a range of strings, which statistics can rule out.
  FilterNode like(const Field& column, const Condition& condition, bool negated) {
    expect_values(condition, 1);
    const ValueKind kind = key_type(column).kind;
    if (is_null(condition.values[0]) || kind == ValueKind::kNull) return {Kind::kAny};
    const auto* text = std::get_if<std::string>(&condition.values[0]);
    if (text == nullptr || kind != ValueKind::kBytes) {
      throw std::invalid_argument("'like' takes a column of strings, and a string as its pattern");
    }
    const auto compare = [&](Comparison comparison, std::string value) {
      return add(column, {condition.column, comparison, {std::move(value)}}, negated);
    };
    const auto pattern = std::make_shared<const LikePattern>(*text, column);
    const std::string prefix = pattern->prefix();
    if (!pattern->has_wildcard()) return compare(Comparison::kEqual, prefix);
    FilterNode node{negated ? Kind::kAny : Kind::kAll};
    if (!prefix.empty()) node.parts.push_back(compare(Comparison::kGreaterOrEqual, prefix));
    if (std::string end = prefix.substr(0, prefix.find_last_not_of('\xff') + 1); !end.empty()) {
      end.back() = static_cast<char>(end.back() + 1);
      node.parts.push_back(compare(Comparison::kLess, std::move(end)));
    }
    if (prefix.empty() || !pattern->takes_any_end())
      node.parts.push_back(add(pattern, negated, {condition.column}));
    return node;
  }

  FilterNode add(const Field& column, Condition condition, bool negated) {
    // These are unknown for a null, whereas the others are true or false.
    const bool compares = condition.comparison < Comparison::kIn;
    const bool is_unknown = compares && std::ranges::any_of(condition.values, is_null);
    const Negation negation = !negated || is_unknown ? Negation::kNone
                              : compares             ? Negation::kOfValues
                                                     : Negation::kOfAll;
    read_in_terms_of(column, condition);
    const KeyType type = key_type(column);
    return add({.columns = {condition.column},
                .types = {type},
                .values = {condition, type, negation},
                .condition = std::move(condition),
                .negation = negation});
  }

  FilterNode add(std::shared_ptr<const Predicate> predicate, bool negated,
                 std::vector<std::string> columns) {
    BoundTest test{.columns = std::move(columns), .predicate = std::move(predicate)};
    for (const std::string& name : test.columns)
      test.types.push_back(key_type(*fields_.find(name).fields.back()));
    test.values.negated = negated;
    return add(std::move(test));
  }

  FilterNode add(BoundTest test) {
    tests_.push_back(std::move(test));
    return {.kind = Kind::kTest, .test = tests_.size() - 1};
  }

  FieldFinder fields_;
  BoundFilter::Absent absent_;
  std::vector<BoundTest>& tests_;
};

Contents contents_of(const Literal& constant, const KeyType& type) {
  if (is_null(constant)) return {.values = false};
  const KeyPlace place = place_of(constant, type);
  if (!place.ceiling || !place.exact) return {};
  return {.nulls = false,
          .nans = type.form == KeyForm::kFloat,
          .bounds = KeyRange{*place.ceiling, *place.ceiling}};
}

}  // namespace

std::vector<std::string> filter_columns(const Filter& filter) {
  std::vector<std::string> names;
  std::unordered_set<std::string_view> seen;
  for (const auto& conditions : filter) {
    for (const Condition& condition : conditions) {
      for_each_column(condition, [&](const std::string& name) {
        if (seen.insert(name).second) names.push_back(name);
      });
    }
  }
  return names;
}

bool is_compared_with(const Filter& filter, std::string_view name) {
  const std::function<bool(const Condition&)> has = [&](const Condition& condition) {
    return condition.other_column == name || std::ranges::any_of(condition.parts, has);
  };
  return std::ranges::any_of(filter,
                             [&](const auto& all) { return std::ranges::any_of(all, has); });
}

bool BoundTest::may_match(std::span<const Contents> contents) const {
  if (values.has_null && std::ranges::any_of(contents, &Contents::nulls)) return true;
  return std::ranges::all_of(contents, &Contents::values) &&
         predicate->may_be(!values.negated, contents);
}

BoundFilter::BoundFilter(const Filter& filter, const Schema& schema, Absent absent) {
  if (filter.empty()) return;
  Binder binder(schema, absent, tests_);
  FilterNode any{Kind::kAny};
  for (const auto& conditions : filter) add_part(any, binder.join(conditions, true, false, 0));
  add_part(root_, std::move(any));
}

bool BoundFilter::may_match(std::span<const ConstantColumn> constants) const {
  return holds(root_, [&](size_t test) { return allows(tests_[test], constants); });
}

const ValueSet* BoundFilter::values(const BoundTest& test, const Field& stored) const {
  const KeyType type = key_type(stored);
  if (type == test.values.type) return &test.values;
  if (type.kind != test.values.type.kind) return nullptr;
  const std::scoped_lock lock(mutex_);
  return &stored_.try_emplace({&test, stored.type}, test.condition, type, test.negation)
              .first->second;
}

bool allows(const BoundTest& test, std::span<const ConstantColumn> constants) {
  std::vector<Contents> contents;
  for (size_t i = 0; i < test.columns.size(); ++i) {
    const auto constant = std::ranges::find(constants, test.columns[i], &ConstantColumn::name);
    contents.push_back(constant == constants.end() ? Contents()
                                                   : contents_of(constant->value, test.types[i]));
  }
  if (test.predicate) return test.may_match(contents);
  const Contents& only = contents[0];
  if (!only.values) return test.values.has_null;
  return !only.bounds || test.values.contains(only.bounds->low);
}

}  // namespace parquetry
