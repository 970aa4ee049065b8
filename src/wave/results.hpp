// Allocates a wave's Arrow arrays, once their sizes are known, and tells the tiles where they are.
#pragma once

#include <span>

#include "table/array.hpp"
#include "values/unify.hpp"
#include "wave/fill.hpp"
#include "wave/leaves.hpp"
#include "wave/totals.hpp"

namespace parquetry {

class Results {
 public:
  /// `totals` is as TotalsLayout says.
  Results(Device& device, const Schema& schema, const Leaves& leaves,
          std::span<const uint64_t> totals);

  /// Queues preparing the buffers, and points the wave at them.
  void attach(Wave& wave);
  /// After the wave is decoded, and found free of faults.
  std::vector<Array> finish() &&;

 private:
  /// `level` is that of the parent's children, and `slot_level` the one that gives them slots.
  void add_array(const Field& field, uint32_t level, uint32_t slot_level, Array& array);
  void add_values(const Field& field, Array& array);
  void add_dictionary(const Field& field, const LeafTotals& totals, Array& array);
  ValueTarget add_strings(uint64_t count, uint64_t bytes, bool large, Array& array);
  void add_list_offsets(const Field& field, uint32_t first_leaf, Array& array);
  /// Gives `target` to the leaves from `first_leaf` on.
  void share_level(uint32_t first_leaf, uint32_t level, LevelTarget target);

  [[nodiscard]] uint64_t tally(uint32_t leaf, uint32_t level) const;
  Buffer allocate(uint64_t count, uint64_t width);
  Buffer allocate_bitmap(uint64_t bits, uint32_t fill);
  Offsets allocate_offsets(uint64_t count, uint64_t last, bool large, Array& array);
  void set_offset(Offsets offsets, uint64_t slot, uint64_t value);

  Device& device_;
  const Schema& schema_;
  const Leaves& leaves_;
  std::span<const uint64_t> totals_;
  uint32_t next_leaf_ = 0;

  std::vector<Array> columns_;
  std::vector<KeptDictionary> dictionaries_;
  std::vector<LevelTarget> level_targets_;
  std::vector<ValueTarget> value_targets_;
  std::vector<Fill> fills_;
  std::vector<Memory> scratch_;
};

}  // namespace parquetry
