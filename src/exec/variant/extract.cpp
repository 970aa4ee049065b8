#include <algorithm>
#include <vector>

#include "column/gather_kernels.hpp"
#include "column/widening.hpp"
#include "device/launch.hpp"
#include "exec/variant/extract_kernels.hpp"
#include "exec/variant/variants.hpp"
#include "format/shredding.hpp"

namespace parquetry::variant {
namespace {

class Extractor {
 public:
  Extractor(Device& device, const Extraction& extraction, std::span<const Field> stored,
            std::span<const Array> arrays, uint64_t rows)
      : device_(device), extraction_(extraction), stored_(stored), arrays_(arrays), rows_(rows) {}

  Array run(const DataType& type, Reporter& reporter) {
    ExtractPath kernel{.values = leaf(extraction_.value),
                       .typed = leaf(extraction_.typed),
                       .steps = upload_steps(),
                       .step_count = item_count(extraction_.rest.size()),
                       .rows = rows_,
                       .type = type.id,
                       .report = reporter.report()};
    if (extraction_.metadata) kernel.metadata = LeafView(arrays_[*extraction_.metadata]);

    const size_t bitmap_bytes = divide_up<uint64_t>(rows_, 32) * sizeof(uint32_t);
    Array result{.length = static_cast<int64_t>(rows_),
                 .validity = allocate_buffer(device_, bitmap_bytes)};
    kernel.validity = reinterpret_cast<uint32_t*>(result.validity.memory.get());
    if (type.layout() == Layout::kString) {
      kernel.starts = scratch<uint64_t>(rows_);
      kernel.lengths = scratch<uint64_t>(rows_ + 1);
      device_.fill(kernel.lengths + rows_, 0, sizeof(uint64_t));
      kernel.base = reinterpret_cast<uintptr_t>(first_byte(kernel));
    } else {
      const bool is_bool = type.id == TypeId::kBool;
      result.values = allocate_buffer(device_, is_bool ? bitmap_bytes : rows_ * type.width());
      kernel.results = result.values.memory.get();
      if (!is_bool) kernel.cast = Cast(type);
    }
    launch(device_, kernel, divide_up<uint64_t>(rows_, ExtractPath::kRowsPerItem));
    result.null_count = static_cast<int64_t>(reporter.wait());
    if (result.null_count == 0) result.validity = {};
    if (type.layout() == Layout::kString) copy_strings(kernel, type, result);
    return result;
  }

 private:
  template <class T, class Contents>
  T* scratch(const Contents& contents) {
    const DeviceArray<T> array(device_, contents);
    held_.push_back(array.memory());
    return array.data();
  }

  RowSlots leaf(std::optional<size_t> place) {
    if (!place) return {};
    const Field* field = &stored_[*place];
    const Array* array = &arrays_[*place];
    uint64_t* slots = extraction_.items.empty() ? nullptr : scratch<uint64_t>(rows_);
    for (const uint32_t index : extraction_.items) {
      const Offsets lists{array->offsets.memory.get(), array->large};
      launch(device_, PickItems{lists, index, array == &arrays_[*place], slots}, rows_);
      field = field->children.data();
      array = array->children.data();
    }
    return {LeafView(*array, shredded_type(*field), field->type), slots};
  }

  const Step* upload_steps() {
    if (extraction_.rest.empty()) return nullptr;
    std::string names;
    for (const PathStep& step : extraction_.rest) names += step.name.value_or("");
    const auto* next = reinterpret_cast<const uint8_t*>(scratch<char>(std::span(names)));
    std::vector<Step> steps;
    for (const PathStep& step : extraction_.rest) {
      const uint32_t size = step.name ? item_count(step.name->size()) : 0;
      steps.push_back({step.name.has_value(), step.index, {next, size}});
      next += size;
    }
    return scratch<Step>(steps);
  }

  /// Of the buffers that strings may lie in.
  static const uint8_t* first_byte(const ExtractPath& kernel) {
    const uint8_t* a = kernel.values.leaf.values;
    const uint8_t* b = kernel.typed.leaf.values;
    return a == nullptr ? b : b == nullptr ? a : std::min(a, b, std::less());
  }

  void copy_strings(const ExtractPath& found, const DataType& type, Array& result) {
    device_.exclusive_sum(found.lengths, rows_ + 1);
    uint64_t bytes = 0;
    device_.download(&bytes, found.lengths + rows_, sizeof(bytes));
    result.large = needs_large_offsets(type, bytes);
    result.offsets = allocate_buffer(device_, (rows_ + 1) * (result.large ? 8 : 4));
    result.values = allocate_buffer(device_, bytes);

    const RowRanges strings{
        .starts = found.starts, .sums = found.lengths, .rows = item_count(rows_)};
    std::vector<BufferGather> work{{.kind = BufferGather::kOffsets,
                                    .to_large = result.large,
                                    .to = result.offsets.memory.get(),
                                    .slots = rows_,
                                    .items = strings}};
    if (bytes != 0) {
      work.push_back({.kind = BufferGather::kValues,
                      .width = 1,
                      .from = const_cast<uint8_t*>(first_byte(found)),
                      .to = result.values.memory.get(),
                      .ranges = strings,
                      .slots = bytes,
                      .first_item = work[0].work_items()});
    }
    launch(device_, GatherBuffers{scratch<BufferGather>(work), item_count(work.size())},
           work.back().first_item + work.back().work_items());
  }

  Device& device_;
  const Extraction& extraction_;
  std::span<const Field> stored_;
  std::span<const Array> arrays_;
  uint64_t rows_;
  std::vector<Memory> held_;
};

}  // namespace

Array extract(Device& device, const Extraction& extraction, const Field& result,
              std::span<const Field> stored, std::span<const Array> arrays, int64_t rows,
              const RowPlace& place_of) {
  if (extraction.is_direct && extraction.typed) return arrays[*extraction.typed];
  Reporter reporter(device, extraction.column, place_of);
  return Extractor(device, extraction, stored, arrays, rows).run(result.type, reporter);
}

}  // namespace parquetry::variant
