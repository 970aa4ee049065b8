#include "filter/box_filter.hpp"

#include <fmt/format.h>

#include <stdexcept>

#include "device/launch.hpp"
#include "filter/exact_number.hpp"
#include "filter/wkb_box.hpp"
#include "format/geospatial.hpp"

namespace parquetry {
namespace {

double coordinate(const Literal& literal) {
  if (const auto* real = std::get_if<double>(&literal)) return *real;
  if (const auto* whole = std::get_if<int64_t>(&literal)) return static_cast<double>(*whole);
  if (const auto* text = std::get_if<Decimal>(&literal))
    return ExactNumber(text->text).as_double().value;
  throw std::invalid_argument("the corners of a box must be numbers");
}

BoundingBox box_of(std::span<const Literal> values) {
  if (values.size() != 4) {
    throw std::invalid_argument("'intersects' takes a box of four numbers: xmin, ymin, xmax, ymax");
  }
  const BoundingBox box{coordinate(values[0]), coordinate(values[1]), coordinate(values[2]),
                        coordinate(values[3])};
  if (box.is_valid()) return box;
  throw std::invalid_argument("the box (xmin, ymin, xmax, ymax) has a NaN, or ymin above ymax");
}

/// -180 and 180 are one meridian, so a box that reaches either has both.
BoundingBox on_sphere(BoundingBox box) {
  if (std::abs(box.min_x) > 180 || std::abs(box.max_x) > 180) {
    throw std::invalid_argument(
        "a geography's longitudes are from -180 to 180; to cross 180, give an xmin above xmax");
  }
  if (box.min_x == -180 && box.max_x != 180) box.min_x = 180;
  if (box.max_x == 180 && box.min_x != -180) box.max_x = -180;
  return box;
}

class IntersectsBox final : public Predicate {
 public:
  IntersectsBox(WkbBoxTest test, std::string column) : test_(test), column_(std::move(column)) {}

  [[nodiscard]] DeviceArray<uint32_t> evaluate(
      Device& device, std::span<const Array* const> columns) const override {
    const Array& array = *columns[0];
    const Operand geometries{.values = array.values.memory.get(),
                             .offsets = {array.offsets.memory.get(), array.large},
                             .length = static_cast<uint64_t>(array.length)};
    DeviceArray<uint32_t> bits(device, divide_up<uint64_t>(geometries.length, lanes::kCount));
    const auto faults = DeviceArray<uint64_t>::zeroed(device, 1);
    launch(device, TestBoxes{geometries, test_, bits.data(), faults.data()}, bits.size());
    const uint64_t found = faults.download(device)[0];
    if ((found & WkbBoxTest::kMalformed) != 0) {
      throw CorruptFileError("a value is not valid WKB", {.column = column_});
    }
    if (found != 0) {
      throw UnsupportedError("a value is a curve or a surface, which 'intersects' can't test",
                             {.column = column_});
    }
    return bits;
  }

  [[nodiscard]] bool may_be(bool outcome, std::span<const Contents> contents) const override {
    const std::optional<BoundingBox>& all = contents[0].box;
    if (!outcome || !all) return true;
    // In the plane, a row's own box doesn't wrap, and may span the gap in the chunk's.
    const bool spans_gap = all->wraps() && !test_.spherical;
    return all->max_y >= test_.box.min_y && all->min_y <= test_.box.max_y &&
           (spans_gap || test_.box.meets_in_x(all->min_x, all->max_x));
  }

 private:
  WkbBoxTest test_;
  std::string column_;
};

}  // namespace

std::shared_ptr<const Predicate> intersects_box(const Field& column, const Condition& condition) {
  if (column.type.id != TypeId::kBinary) {
    throw std::invalid_argument("'intersects' takes a column of geometries in WKB");
  }
  const std::string edges = geoarrow_edges(column.value_of(kExtensionMetadata).value_or(""));
  const bool spherical = edges == "spherical";
  if (!spherical && edges != "planar") {
    throw UnsupportedError(
        fmt::format("'intersects' takes planar or spherical edges, and these are {}", edges),
        {.column = condition.column});
  }
  const BoundingBox box = box_of(condition.values);
  return std::make_shared<IntersectsBox>(WkbBoxTest{spherical ? on_sphere(box) : box, spherical},
                                         condition.column);
}

}  // namespace parquetry
