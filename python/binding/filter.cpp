#include "parquetry/filter.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "binding.hpp"

namespace parquetry::python {
namespace {

/// The package has reduced each literal to one of these types.
Literal to_literal(nb::handle value) {
  if (value.is_none()) return {};
  if (nb::isinstance<nb::bool_>(value)) return nb::cast<bool>(value);
  if (nb::isinstance<nb::int_>(value)) return nb::cast<int64_t>(value);
  if (nb::isinstance<nb::float_>(value)) return nb::cast<double>(value);
  if (nb::isinstance<nb::str>(value)) return Decimal{nb::cast<std::string>(value)};
  if (nb::isinstance<nb::bytes>(value)) {
    const auto bytes = nb::borrow<nb::bytes>(value);
    return std::string(bytes.c_str(), bytes.size());
  }
  const auto kind = nb::cast<std::string>(value[0]);
  const auto count = nb::cast<int64_t>(value[1]);
  const auto unit = static_cast<TimeUnit>(nb::cast<uint8_t>(value[2]));
  if (kind == "date") return Date{count};
  if (kind == "time") return TimeOfDay{count, unit};
  if (kind == "duration") return Duration{count, unit};
  return Timestamp{count, unit, kind == "instant"};
}

Condition make_condition(std::string column, uint8_t comparison, const nb::list& values,
                         std::optional<std::string> other_column) {
  Condition condition{
      std::move(column), static_cast<Comparison>(comparison), {}, std::move(other_column)};
  condition.values.reserve(values.size());
  for (const nb::handle value : values) condition.values.push_back(to_literal(value));
  return condition;
}

Condition join_conditions(uint8_t comparison, std::vector<Condition> parts) {
  return {.comparison = static_cast<Comparison>(comparison), .parts = std::move(parts)};
}

struct FromLiteral {
  static nb::object time(const char* kind, int64_t count, TimeUnit unit) {
    return nb::make_tuple(kind, count, static_cast<int>(unit));
  }

  nb::object operator()(std::monostate /*null*/) const { return nb::none(); }
  nb::object operator()(bool flag) const { return nb::bool_(flag); }
  nb::object operator()(int64_t number) const { return nb::int_(number); }
  nb::object operator()(double number) const { return nb::float_(number); }
  nb::object operator()(const Decimal& number) const { return nb::cast(number.text); }
  nb::object operator()(const std::string& text) const {
    return nb::bytes(text.data(), text.size());
  }
  nb::object operator()(Date date) const { return time("date", date.days, {}); }
  nb::object operator()(TimeOfDay value) const { return time("time", value.count, value.unit); }
  nb::object operator()(Duration value) const { return time("duration", value.count, value.unit); }
  nb::object operator()(Timestamp value) const {
    return time(value.utc ? "instant" : "local", value.count, value.unit);
  }
};

}  // namespace

nb::object from_literal(const Literal& literal) { return std::visit(FromLiteral(), literal); }

void bind_filter(nb::module_& module) {
  nb::class_<Condition>(module, "Condition")
      .def_static("of", make_condition, nb::arg(), nb::arg(), nb::arg(), nb::arg().none())
      .def_static("joining", join_conditions);
  module.def("parse_filter", parse_filter);
}

}  // namespace parquetry::python
