#include "filter/evaluate.hpp"

#include <algorithm>

#include "base/filter_text.hpp"
#include "device/bundle.hpp"
#include "device/launch.hpp"
#include "filter/field_finder.hpp"
#include "filter/kernels.hpp"
#include "filter/value_set.hpp"

namespace parquetry {
namespace {

/// As KeyTest::keys has them.
std::vector<uint64_t> pack_keys(const ValueSet& set, DeviceId device) {
  std::vector<uint64_t> words;
  if (set.type.form != KeyForm::kBytes) {
    for (const Key& key : set.keys) {
      for (size_t at = 0; at < key.size(); at += sizeof(uint64_t))
        words.push_back(key_word(key, at));
    }
    if (const size_t count = set.keys.size();
        !device.is_gpu() && count != 0 && words.size() == count) {
      const KeyBloom bloom(item_count(count));
      words.resize(count + bloom.words());
      for (size_t i = 0; i < count; ++i) bloom.add(&words[count], words[i]);
    }
    return words;
  }
  words.push_back(0);
  for (const Key& key : set.keys) words.push_back(words.back() + key.size());
  words.resize(words.size() + divide_up(words.back(), sizeof(uint64_t)));
  auto* bytes = reinterpret_cast<char*>(words.data() + set.keys.size() + 1);
  for (const Key& key : set.keys) bytes = std::ranges::copy(key, bytes).out;
  return words;
}

/// One of a test's columns.
struct Place {
  struct Step {
    /// Among its siblings.
    size_t index;
    std::string name;
  };

  Place(const Schema& schema, std::span<const Field* const> path, const KeyType& bound) {
    if (path.empty() || key_type(*path.back()).form != bound.form) {
      throw InternalError("a filter is given other columns than those that it is bound to");
    }
    const Field* siblings = schema.fields.data();
    for (const Field* field : path) {
      steps.push_back({static_cast<size_t>(field - siblings), field->name});
      siblings = field->children.data();
    }
    type = path.back()->type;
  }

  [[nodiscard]] bool is_in(const Schema& schema) const {
    const Field* field = nullptr;
    for (const auto& [index, name] : steps) {
      const HostVector<Field>& siblings = field == nullptr ? schema.fields : field->children;
      if (index >= siblings.size() || siblings[index].name != name) return false;
      field = &siblings[index];
    }
    return field != nullptr && field->type == type;
  }

  /// From a top-level field down.
  std::vector<Step> steps;
  DataType type;
};

// The lists of a Filter, `between` and `like` add levels to those of its conditions.
static_assert(kMaxFilterDepth + 4 <= kMostLabels);

/// The tests of one evaluation.
class Program {
 public:
  /// `places` and `keys` are for each of the filter's tests.
  Program(Device& device, std::span<const Array> columns, const BoundFilter& filter,
          std::span<const std::vector<Place>> places, std::span<const DeviceArray<uint64_t>> keys)
      : device_(device), columns_(columns), filter_(filter), places_(places), keys_(keys) {
    add(filter.root(), false, RowTest::kDrop, 0);
  }

  DeviceArray<uint32_t> run(uint64_t rows, const uint32_t* given) {
    Bundle bundle;
    const auto tests = bundle.add(tests_);
    const auto bitmaps = bundle.add(bitmaps_);
    const auto dictionaries = bundle.add(dictionaries_);
    bundle.upload(device_);
    launch(device_,
           TestEntries{bundle.on_device(dictionaries).data(), item_count(dictionaries.count)},
           entry_items_);
    DeviceArray<uint32_t> mask(device_, divide_up<uint64_t>(rows, 32) + 1);
    launch(device_,
           TestRows{bundle.on_device(tests).data(), item_count(tests.count),
                    bundle.on_device(bitmaps).data(), rows, given, mask.data()},
           divide_up<uint64_t>(mask.size(), lanes::kCount));
    return mask;
  }

 private:
  /// The rows for which the node's truth is `leaves_if_met` go to the label, and the others on.
  void add(const FilterNode& node, bool leaves_if_met, uint8_t label, uint8_t labels) {
    const bool any = node.kind == FilterNode::Kind::kAny;
    if (node.parts.empty()) {
      RowTest& test = tests_.emplace_back(
          node.kind == FilterNode::Kind::kTest ? row_test(node.test) : RowTest{.negated = !any});
      test.leaves_if_met = leaves_if_met;
      test.label = label;
      test.labels = test.labels_after = labels;
    } else if (any == leaves_if_met) {
      for (const FilterNode& part : node.parts) add(part, leaves_if_met, label, labels);
    } else {
      // A row that an earlier part settles skips the rest, to a label after them.
      for (const FilterNode& part : std::span(node.parts).first(node.parts.size() - 1))
        add(part, any, labels, labels + 1);
      add(node.parts.back(), leaves_if_met, label, labels + 1);
      tests_.back().labels_after = labels;
    }
  }

  RowTest row_test(size_t index) {
    const BoundTest& bound = filter_.tests()[index];
    const ValueSet& set = bound.values;
    RowTest row{.first_bitmap = item_count(bitmaps_.size()),
                .negated = set.negated,
                .has_null = set.has_null};
    std::vector<const Array*> arrays;
    for (const Place& place : places_[index]) {
      arrays.push_back(&descend(place.steps));
      row.all_null |= place.type.id == TypeId::kNull;
    }
    row.end_bitmap = item_count(bitmaps_.size());

    const auto test_of = [&](const Array& source) {
      return KeyTest{source.values.memory.get(),
                     {source.offsets.memory.get(), source.large},
                     static_cast<uint64_t>(source.length),
                     keys_[index].data(),
                     item_count(set.keys.size()),
                     places_[index][0].type.width(),
                     set.type.form,
                     set.listed};
    };
    const auto evaluate = [&] {
      return bits_.emplace_back(bound.predicate->evaluate(device_, arrays)).data();
    };
    const Array& array = *arrays[0];
    row.test = test_of(array);
    if (array.index_type == TypeId::kNull || arrays.size() != 1) {
      if (bound.predicate) row.row_bits = evaluate();
    } else if (bound.predicate || !set.keys.empty()) {
      arrays[0] = &array.children[0];
      row.test.width = number_width(array.index_type);
      row.test.entries = arrays[0]->length;
      row.test.entry_bits = bound.predicate ? evaluate() : add_dictionary(test_of(*arrays[0]));
    }
    return row;
  }

  /// The path's last array. Notes the validity of each on the way.
  const Array& descend(std::span<const Place::Step> path) {
    const Array* array = &columns_[path[0].index];
    for (size_t i = 1;; ++i) {
      if (const uint8_t* validity = array->validity.memory.get()) {
        bitmaps_.push_back(reinterpret_cast<const uint32_t*>(validity));
      }
      if (i == path.size()) return *array;
      array = &array->children[path[i].index];
    }
  }

  /// Where its entries' bits will be.
  uint32_t* add_dictionary(const KeyTest& entries) {
    const auto items = divide_up<uint64_t>(entries.length, kRowsPerTest);
    uint32_t* bits = bits_.emplace_back(device_, items * lanes::kCount).data();
    dictionaries_.push_back({entries, bits, item_count(entry_items_)});
    entry_items_ += items;
    return bits;
  }

  Device& device_;
  std::span<const Array> columns_;
  const BoundFilter& filter_;
  std::span<const std::vector<Place>> places_;
  std::span<const DeviceArray<uint64_t>> keys_;
  std::vector<RowTest> tests_;
  std::vector<const uint32_t*> bitmaps_;
  std::vector<TestEntries::Dictionary> dictionaries_;
  std::vector<DeviceArray<uint32_t>> bits_;
  uint64_t entry_items_ = 0;
};

}  // namespace

FilterEvaluator::FilterEvaluator(Device& device, const BoundFilter& filter) : filter_(filter) {
  Bundle bundle;
  std::vector<std::vector<uint64_t>> packed;
  std::vector<Bundle::Part<uint64_t>> parts;
  for (const BoundTest& test : filter.tests())
    parts.push_back(bundle.add(packed.emplace_back(pack_keys(test.values, device.id()))));
  bundle.upload(device);
  for (const auto& part : parts) keys_.push_back(bundle.on_device(part));
}

/// For each test in turn.
struct FilterEvaluator::Places : std::vector<std::vector<Place>> {};

std::shared_ptr<const FilterEvaluator::Places> FilterEvaluator::places_in(
    const Schema& schema) const {
  const std::scoped_lock lock(mutex_);
  const auto suit = [&](const std::vector<Place>& columns) {
    return std::ranges::all_of(columns, [&](const Place& place) { return place.is_in(schema); });
  };
  if (places_ && std::ranges::all_of(*places_, suit)) return places_;
  auto places = std::make_shared<Places>();
  FieldFinder fields(schema);
  for (const BoundTest& test : filter_.tests()) {
    std::vector<Place>& columns = places->emplace_back();
    for (size_t i = 0; i < test.columns.size(); ++i)
      columns.emplace_back(schema, fields.find(test.columns[i]).fields, test.types[i]);
  }
  return places_ = std::move(places);
}

DeviceArray<uint32_t> FilterEvaluator::matching_rows(Device& device, const Schema& schema,
                                                     std::span<const Array> columns, int64_t rows,
                                                     const uint32_t* given) const {
  const std::shared_ptr<const Places> places = places_in(schema);
  return Program(device, columns, filter_, *places, keys_).run(rows, given);
}

}  // namespace parquetry
