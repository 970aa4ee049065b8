#include "filter/column_pair.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "base/text.hpp"
#include "device/launch.hpp"
#include "filter/predicate_kernels.hpp"

namespace parquetry {
namespace {

/// By Comparison.
constexpr uint8_t kOrders[] = {
    kSame, kBelow | kAbove | kUnordered, kBelow, kBelow | kSame, kAbove, kAbove | kSame};

uint8_t mirrored(uint8_t orders) {
  return (orders & (kSame | kUnordered)) | ((orders & kBelow) != 0 ? kAbove : 0) |
         ((orders & kAbove) != 0 ? kBelow : 0);
}

struct Side {
  explicit Side(const Field& field) : type(key_type(field)), width(field.type.width()) {}

  [[nodiscard]] Operand operand(const Array& array) const {
    const bool is_dictionary = array.index_type != TypeId::kNull;
    const Array& values = is_dictionary ? array.children[0] : array;
    return {values.values.memory.get(),
            {values.offsets.memory.get(), values.large},
            width,
            type.form,
            is_dictionary ? array.values.memory.get() : nullptr,
            is_dictionary ? number_width(array.index_type) : 0,
            static_cast<uint64_t>(values.length)};
  }

  KeyType type;
  uint32_t width;
};

class ColumnPair final : public Predicate {
 public:
  ColumnPair(const Field& left, uint8_t orders, const Field& right)
      : left_(left), right_(right), orders_(orders) {}

  [[nodiscard]] DeviceArray<uint32_t> evaluate(
      Device& device, std::span<const Array* const> columns) const override {
    const auto rows = static_cast<uint64_t>(columns[0]->length);
    DeviceArray<uint32_t> bits(device, divide_up<uint64_t>(rows, 32));
    CompareColumns kernel{.left = left_.operand(*columns[0]),
                          .right = right_.operand(*columns[1]),
                          .orders = orders_,
                          .rows = rows,
                          .bits = bits.data()};
    KeyType left = left_.type;
    KeyType right = right_.type;
    if (left.form == KeyForm::kFloat ||
        (right.form != KeyForm::kFloat &&
         (left.scale > right.scale || left.nanoseconds < right.nanoseconds))) {
      std::swap(left, right);
      std::swap(kernel.left, kernel.right);
      kernel.orders = mirrored(orders_);
    }
    set_factors(left, right, kernel);
    // A column of the null type has no values to load.
    if (left.form != KeyForm::kNone && right.form != KeyForm::kNone)
      launch(device, kernel, bits.size());
    return bits;
  }

  [[nodiscard]] bool may_be(bool outcome, std::span<const Contents> contents) const override {
    const std::optional<KeyRange>& a = contents[0].bounds;
    const std::optional<KeyRange>& b = contents[1].bounds;
    if (!a || !b || left_.type != right_.type) return true;
    const auto order = [&](const Key& x, const Key& y) {
      return left_.type.form == KeyForm::kFloat ? order_of(float_of(x), float_of(y))
                                                : order_of(x, y);
    };
    const Order lowest = order(a->low, b->high);
    const Order highest = order(a->high, b->low);
    const int possible = lowest | highest | (lowest == kBelow && highest == kAbove ? kSame : 0) |
                         (contents[0].nans || contents[1].nans ? kUnordered : 0);
    return (possible & (outcome ? orders_ : ~orders_)) != 0;
  }

 private:
  static void set_factors(const KeyType& left, const KeyType& right, CompareColumns& kernel) {
    constexpr int32_t kDigitsInWord = 19;
    const int32_t digits = right.scale - left.scale;
    if (right.nanoseconds != 0 && left.nanoseconds != right.nanoseconds)
      kernel.factors[kernel.factor_count++] = left.nanoseconds / right.nanoseconds;
    // Beyond 76 digits, any number but zero is already outside every decimal.
    for (int32_t i = 0; i < std::min(digits, decimal_digits(256)); ++i) {
      if (i % kDigitsInWord == 0) kernel.factors[kernel.factor_count++] = 1;
      kernel.factors[kernel.factor_count - 1] *= 10;
    }
    kernel.is_wide = std::max(left.size, right.size) > 16 ||
                     (digits != 0 && (left.size > 8 || digits >= kDigitsInWord));
  }

  Side left_;
  Side right_;
  uint8_t orders_;
};

bool are_comparable(const Field& left, const Field& right) {
  const ValueKind a = key_type(left).kind;
  const ValueKind b = key_type(right).kind;
  return a == b || a == ValueKind::kNull || b == ValueKind::kNull ||
         (is_number(left.type.id) && is_number(right.type.id));
}

}  // namespace

std::shared_ptr<const Predicate> compare_columns(const Field& left, Comparison comparison,
                                                 const Field& right) {
  if (comparison > Comparison::kGreaterOrEqual)
    throw std::invalid_argument("only ==, !=, <, <=, > and >= compare two columns");
  if (!are_comparable(left, right)) {
    throw std::invalid_argument(fmt::format("its {} can't be compared with the {} of column '{}'",
                                            type_name(left.type), type_name(right.type),
                                            printable(right.name)));
  }
  return std::make_shared<ColumnPair>(left, kOrders[static_cast<int>(comparison)], right);
}

}  // namespace parquetry
