#include "plan/variant_statistics.hpp"

#include <utility>

namespace parquetry {

ValueStatistics::ValueStatistics(const Projection& projection, const DatasetFile& file)
    : footer_(file.footer), stored_(projection.stored(file.form).fields) {
  const std::span<const Extraction> paths = projection.extractions(file.form);
  if (paths.empty()) return;
  const std::vector<ColumnOrder> orders = read_column_orders(footer_);
  const Trust trust = trust_in(footer_.created_by);
  for (const Extraction& path : paths) {
    if (!path.value || !path.items.empty()) continue;
    const Field& value = stored_[*path.value];
    columns_.try_emplace(*path.value, footer_, value, orders[value.column], trust);
  }
}

bool ValueStatistics::holds_nothing(size_t place, size_t group) const {
  const auto column = columns_.find(place);
  if (column == columns_.end()) return false;
  const Contents contents =
      column->second.chunk_contents(ChunkInfo(footer_, group, stored_[place].column).statistics);
  // A Variant's null is one zero byte.
  const Key null(1, '\0');
  return !contents.values ||
         (contents.bounds && contents.bounds->low == null && contents.bounds->high == null);
}

std::map<uint32_t, std::set<uint32_t>> empty_values(const Projection& projection,
                                                    std::span<const PlannedGroup> groups) {
  // By form, the places of those that have been empty so far.
  std::map<uint32_t, std::set<size_t>> places;
  const DatasetFile* file = nullptr;
  std::optional<ValueStatistics> values;
  for (const PlannedGroup& group : groups) {
    const auto [left, is_new] = places.try_emplace(group.file->form);
    if (is_new) {
      for (const Extraction& path : projection.extractions(group.file->form)) {
        if (path.value) left->second.insert(*path.value);
      }
    }
    if (left->second.empty()) continue;
    if (std::exchange(file, group.file) != group.file) values.emplace(projection, *file);
    std::erase_if(left->second,
                  [&](size_t place) { return !values->holds_nothing(place, group.index); });
  }
  std::map<uint32_t, std::set<uint32_t>> columns;
  for (const auto& [form, left] : places) {
    const std::span<const Field> stored = projection.stored(form).fields;
    for (const size_t place : left) columns[form].insert(stored[place].column);
  }
  return columns;
}

bool PrunableFields::move_to(size_t group) {
  const std::span<const Extraction> paths = tested_.extractions(form_);
  std::vector<bool> included;
  for (const Extraction& path : paths) {
    included.push_back(path.keeps_order &&
                       (!path.value || values_.holds_nothing(*path.value, group)));
  }
  if (std::exchange(included_, included) == included) return false;
  if (paths.empty()) return true;
  Schema& schema = schema_.emplace(tested_.joined(form_));
  for (size_t i = 0; i < paths.size(); ++i) {
    const std::optional<size_t> typed = included[i] ? paths[i].typed : std::nullopt;
    if (!typed) continue;
    const Field& leaf = tested_.stored(form_).fields[*typed];
    // A cast may make more nulls, but a leaf in a struct is never taken to have none.
    schema.fields.emplace_back(leaf).name = paths[i].name;
  }
  return true;
}

}  // namespace parquetry
