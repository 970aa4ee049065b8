#include "plan/variant_statistics.hpp"

#include <algorithm>

#include "filter/stored_column.hpp"

namespace parquetry {
namespace {

/// Whether a `value` chunk has only nulls, of either kind. A Variant's null is one zero byte.
bool holds_nothing(const Footer& footer, std::span<const ColumnOrder> orders, size_t group,
                   const Field& value) {
  if (!value.children.empty()) return false;
  const StoredColumn stored(footer, value, orders[value.column], trust_in(footer.created_by));
  const Contents contents =
      stored.chunk_contents(ChunkInfo(footer, group, value.column).statistics);
  const Key null(1, '\0');
  return !contents.values ||
         (contents.bounds && contents.bounds->low == null && contents.bounds->high == null);
}

}  // namespace

std::map<uint32_t, std::set<uint32_t>> empty_values(const Projection& projection,
                                                    std::span<const PlannedGroup> groups) {
  // By form, the places of those that have been empty so far.
  std::map<uint32_t, std::set<size_t>> places;
  const DatasetFile* file = nullptr;
  std::vector<ColumnOrder> orders;
  for (const PlannedGroup& group : groups) {
    const uint32_t form = group.file->form;
    const auto [left, is_new] = places.try_emplace(form);
    if (is_new) {
      for (const Extraction& path : projection.extractions(form)) {
        if (path.value) left->second.insert(*path.value);
      }
    }
    if (left->second.empty()) continue;
    if (std::exchange(file, group.file) != group.file) orders = read_column_orders(file->footer);
    std::erase_if(left->second, [&](size_t place) {
      return !holds_nothing(file->footer, orders, group.index,
                            projection.stored(form).fields[place]);
    });
  }
  std::map<uint32_t, std::set<uint32_t>> columns;
  for (const auto& [form, left] : places) {
    for (const size_t place : left)
      columns[form].insert(projection.stored(form).fields[place].column);
  }
  return columns;
}

PrunableFields::PrunableFields(const Projection& tested, const DatasetFile& file)
    : tested_(tested), file_(file) {
  if (!tested.extractions(file.form).empty()) orders_ = read_column_orders(file.footer);
}

bool PrunableFields::move_to(size_t group) {
  const std::span<const Extraction> paths = tested_.extractions(file_.form);
  const std::span<const Field> stored = tested_.stored(file_.form).fields;
  std::vector<bool> included;
  for (const Extraction& path : paths) {
    included.push_back(
        path.keeps_order &&
        (!path.value || holds_nothing(file_.footer, orders_, group, stored[*path.value])));
  }
  if (std::exchange(included_, included) == included) return false;
  if (paths.empty()) return true;
  schema_ = tested_.joined(file_.form);
  for (size_t i = 0; i < paths.size(); ++i) {
    // A cast may make more nulls, and a leaf in a struct is never taken to have none.
    if (included[i]) schema_->fields.emplace_back(stored[*paths[i].typed]).name = paths[i].name;
  }
  return true;
}

const Schema& PrunableFields::schema() const {
  return schema_ ? *schema_ : tested_.stored(file_.form);
}

}  // namespace parquetry
