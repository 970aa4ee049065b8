#include "wave/results.hpp"

#include <limits>

#include "device/bundle.hpp"
#include "device/launch.hpp"
#include "wave/fixed_lists.hpp"

namespace parquetry {

Results::Results(Device& device, const Schema& schema, const Leaves& leaves,
                 std::span<const uint64_t> totals)
    : device_(device),
      schema_(schema),
      leaves_(leaves),
      totals_(totals),
      columns_(schema.fields.size()),
      level_targets_(leaves.levels.size()),
      value_targets_(2 * leaves.leaves.size()) {
  fills_.reserve(leaves.levels.size());
  for (size_t i = 0; i < columns_.size(); ++i) add_array(schema.fields[i], 0, 0, columns_[i]);
}

void Results::attach(Wave& wave) {
  Bundle bundle;
  const auto levels = bundle.add(level_targets_);
  const auto values = bundle.add(value_targets_);
  const auto fills = bundle.add(fills_);
  bundle.upload(device_);
  launch(device_, RunFills{bundle.on_device(fills).data()}, fills_.size());
  wave.level_targets = bundle.on_device(levels).data();
  wave.value_targets = bundle.on_device(values).data();
  scratch_.push_back(bundle.on_device(values).memory());
}

std::vector<Array> Results::finish() && {
  unify_dictionaries(device_, dictionaries_);
  for (size_t i = 0; i < columns_.size(); ++i) {
    shape_fixed_lists(device_, schema_.fields[i], columns_[i]);
  }
  return std::move(columns_);
}

void Results::add_array(const Field& field, uint32_t level, uint32_t slot_level, Array& array) {
  const uint32_t first_leaf = next_leaf_;
  const uint64_t length = tally(first_leaf, slot_level);
  const bool optional = field.definition > level;
  const uint64_t nulls = optional ? length - tally(first_leaf, field.definition) : 0;
  array.length = static_cast<int64_t>(length);
  array.null_count = static_cast<int64_t>(field.layout == Layout::kNull ? length : nulls);
  if (nulls != 0 && field.layout != Layout::kNull) array.validity = allocate_bitmap(length, ~0U);

  const uint32_t child_level = field.definition + (is_list(field) ? 1 : 0);
  array.children.resize(field.children.size());
  for (size_t i = 0; i < field.children.size(); ++i) {
    add_array(field.children[i], child_level, is_list(field) ? child_level : slot_level,
              array.children[i]);
  }
  if (field.children.empty()) add_values(field, array);
  if (optional) share_level(first_leaf, field.definition, {array.validity.memory.get()});
  if (is_list(field)) add_list_offsets(field, first_leaf, array);
}

void Results::add_values(const Field& field, Array& array) {
  const uint32_t leaf = next_leaf_;
  const LeafTotals totals =
      reinterpret_cast<const LeafTotals*>(&totals_[TotalsLayout::kLeaves])[leaf];
  ValueTarget& target = value_targets_[leaf];
  if (field.layout == Layout::kBits) {
    array.values = allocate_bitmap(array.length, 0);
    target.values = array.values.memory.get();
  } else if (field.layout == Layout::kFixed) {
    array.values = allocate(array.length, field.leaf.width);
    target.values = array.values.memory.get();
    if (totals.dictionary_entries != 0) {
      scratch_.push_back(allocate(totals.dictionary_entries, field.leaf.width).memory);
      value_targets_[leaves_.leaves.size() + leaf].values = scratch_.back().get();
    }
  } else if (field.index_format != 0) {
    add_dictionary(field, totals, array);
  } else if (field.layout == Layout::kString) {
    target = add_strings(array.length, totals.bytes, field.large, array);
  }
  ++next_leaf_;
}

void Results::add_dictionary(const Field& field, const LeafTotals& totals, Array& array) {
  KeptDictionary& kept = dictionaries_.emplace_back(KeptDictionary{&field, &array});
  ValueTarget& target = value_targets_[next_leaf_];
  value_targets_[leaves_.leaves.size() + next_leaf_] =
      add_strings(totals.dictionary_entries, totals.dictionary_bytes, false, kept.entries);
  if (totals.tiles_of_values != 0)
    target = add_strings(array.length, totals.bytes, false, kept.slots);
  if (kept.candidate_count() > kMostCandidates) {
    throw LimitError("a dictionary column has too many values; read fewer rows at a time");
  }
  kept.candidates = allocate(array.length, sizeof(uint32_t)).memory;
  target.candidates = reinterpret_cast<uint32_t*>(kept.candidates.get());
  target.first_candidate = static_cast<uint32_t>(kFirstCandidate + totals.dictionary_entries);
}

/// Tiles write where each string ends.
ValueTarget Results::add_strings(uint64_t count, uint64_t bytes, bool large, Array& array) {
  array.length = static_cast<int64_t>(count);
  array.values = allocate(bytes, 1);
  const Offsets offsets = allocate_offsets(count, bytes, large, array);
  set_offset(offsets, 0, 0);
  return {array.values.memory.get(), offsets};
}

/// Tiles write where each list starts.
void Results::add_list_offsets(const Field& field, uint32_t first_leaf, Array& array) {
  const uint64_t items = tally(first_leaf, field.definition + 1);
  if (field.format == "+m" && items > std::numeric_limits<int32_t>::max()) {
    throw LimitError("a map has more entries than Arrow allows; read fewer rows at a time");
  }
  const Offsets offsets = allocate_offsets(array.length, items, field.large, array);
  set_offset(offsets, array.length, items);
  share_level(first_leaf, field.definition + 1, {offsets.data, offsets.large});
}

void Results::share_level(uint32_t first_leaf, uint32_t level, LevelTarget target) {
  for (uint32_t leaf = first_leaf; leaf < next_leaf_; ++leaf) {
    level_targets_[leaves_.leaves[leaf].first_level + level] = target;
  }
}

uint64_t Results::tally(uint32_t leaf, uint32_t level) const {
  return totals_[TotalsLayout::tallies(leaves_.leaves.size()) + leaves_.leaves[leaf].first_level +
                 level];
}

Buffer Results::allocate(uint64_t count, uint64_t width) {
  size_t size = 0;
  if (__builtin_mul_overflow(count, width, &size)) size = std::numeric_limits<size_t>::max();
  return {device_.allocate(size), size};
}

Buffer Results::allocate_bitmap(uint64_t bits, uint32_t fill) {
  const uint64_t words = divide_up<uint64_t>(bits, 32);
  Buffer bitmap = allocate(words, sizeof(uint32_t));
  for (uint64_t first = 0; first < words; first += Fill::kMostWords) {
    fills_.push_back({reinterpret_cast<uint32_t*>(bitmap.memory.get()) + first,
                      static_cast<uint32_t>(lesser<uint64_t>(Fill::kMostWords, words - first)),
                      fill});
  }
  return bitmap;
}

Offsets Results::allocate_offsets(uint64_t count, uint64_t last, bool large, Array& array) {
  array.large = large || last > std::numeric_limits<int32_t>::max();
  array.offsets = allocate(count + 1, array.large ? sizeof(int64_t) : sizeof(int32_t));
  return {array.offsets.memory.get(), array.large};
}

void Results::set_offset(Offsets offsets, uint64_t slot, uint64_t value) {
  uint32_t* words = static_cast<uint32_t*>(offsets.data) + slot * (offsets.large ? 2 : 1);
  fills_.push_back({words, 1, static_cast<uint32_t>(value)});
  if (offsets.large) fills_.push_back({words + 1, 1, static_cast<uint32_t>(value >> 32)});
}

}  // namespace parquetry
